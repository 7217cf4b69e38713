"""Maps with no target: they find planted kinds, say nothing of noise, and match a cross-table."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import planted
from embedder import EmbedderError, Run
from embedder.exports.report import report_html
from embedder.runs.cooccurrence import baskets
from embedder.stats.neighbours import nearest
from embedder.training import table as training_table
from sample_data import baskets as sample

KINDS = sample.generate().kinds.set_index("product")["kind"]


def trained(data, basket=None, **options):
    return embedder.train(data, None, basket=basket, library=False, **options)


def of_one_kind(vectors, kinds, k):
    own = kinds.loc[vectors.index].to_numpy()
    return np.mean(own[nearest(vectors.to_numpy(), k)] == own[:, None])


def claims(run):
    return [claim for own in run.summary()["columns"].values() for claim in own["claims"]]


@pytest.fixture(scope="module")
def lines(samples):
    return pd.read_csv(samples / "baskets.csv")


def test_items_of_a_kind_are_nearest_though_never_bought_together(baskets_run):
    assert of_one_kind(baskets_run.vectors("product"), KINDS, 7) == 1
    column = baskets_run.column("product")
    partners = {KINDS[column.labels[code]] for code in column.partners(column.code("spaghetti"))}
    assert partners == {"sauce"}
    segments = baskets_run.segments("product").set_index("category")["segment"]
    assert pd.crosstab(segments, KINDS).max().tolist() == [8] * 6
    assert baskets_run.summary()["summary"][0].startswith("Product has 6 groups")


def test_what_is_said_of_baskets_is_what_a_cross_table_gives(baskets_run, lines):
    held = pd.crosstab(lines["order"], lines["product"]) > 0
    told = [claim for claim in claims(baskets_run) if claim["kind"] == "together"]
    assert len(told) == 2
    for claim in told:
        other, own = held[claim["against"][0]].groupby(held[claim["categories"][0]]).mean()
        assert claim["estimate"] == pytest.approx(own - other)
        assert f"in {own:.0%} of the baskets" in claim["text"]


@pytest.mark.parametrize("n_orders", [300, 3_000])
def test_shuffled_baskets_have_no_signal_and_get_no_sentence(n_orders):
    lines, silent = sample.generate(n_orders=n_orders).table, 0
    for seed in range(10):
        shuffled = lines.assign(product=np.random.default_rng(seed).permutation(lines["product"]))
        found = trained(shuffled, "order", seed=seed).summary()
        silent += found["columns"]["product"]["signal"] == "none" and not found["summary"]
    assert silent == 10
    assert trained(lines, "order").summary()["columns"]["product"]["signal"] != "none"


def test_shuffled_lines_with_many_repeats_have_no_signal():
    rng, signals = np.random.default_rng(0), []
    for _ in range(10):
        lines = pd.DataFrame(
            {"user": rng.zipf(1.2, 8_000) % 300, "film": rng.zipf(1.3, 8_000) % 400}
        )
        signals.append(trained(lines, "user", categorical=["film"]).column("film").facts.signal)
    assert signals.count("none") >= 9


def test_neither_the_order_of_lines_nor_their_repeats_change_the_vectors(baskets_run, lines):
    again = trained(pd.concat([lines, lines[:5_000]]).sample(frac=1, random_state=0), "order")
    np.testing.assert_allclose(again.vectors("product"), baskets_run.vectors("product"), atol=1e-4)


def test_a_huge_basket_neither_rules_the_map_nor_costs_its_size_squared(lines):
    stock = pd.DataFrame({"order": 1, "product": [*KINDS.index, *map("x{}".format, range(5_000))]})
    run = trained(pd.concat([lines, stock]), "order", categorical=["product"])
    assert of_one_kind(run.vectors("product").loc[KINDS.index], KINDS, 7) == 1
    marks = baskets.presence(np.zeros(50_000, int), np.arange(50_000), (1, 50_000))
    sizes = baskets.sizes_of(baskets.in_parts(marks, np.random.default_rng(0)))
    assert sizes.sum() == 50_000 and sizes.max() < 1.5 * baskets.MAX_BASKET


def test_only_items_are_mapped_with_their_names_and_their_parents(lines):
    codes = {name: f"P-{at:03}" for at, name in enumerate(KINDS.index)}
    wide = lines.assign(
        sku=lines["product"].map(codes),
        aisle=lines["product"].map(KINDS),
        shop=(lines["order"] % 7).map("shop {}".format),
    )
    wide.loc[:9, "order"] = None
    run = trained(wide, "order")
    assert run.columns == ["sku", "aisle"] and run.column("sku").facts.parent == "aisle"
    assert "spaghetti" in run.column("sku").names
    assert run.notes == ['Left out 10 rows with no "order".']
    with pytest.raises(EmbedderError, match='"shop" cannot be one'):
        trained(wide, "order", categorical=["sku", "shop"])


@pytest.mark.parametrize("basket", ["order", None])
def test_a_file_read_in_batches_gives_the_same_counts(lines, basket, tmp_path, monkeypatch):
    frame = lines if basket else planted.survey()
    frame.to_parquet(path := tmp_path / "rows.parquet", row_group_size=1_000)
    whole = trained(path, basket)
    monkeypatch.setattr("embedder.api.sources.is_large", lambda _: True)
    read = training_table.read_batches
    monkeypatch.setattr(
        training_table, "read_batches", lambda *a, **k: read(*a, batch_rows=1_000, **k)
    )
    name = whole.columns[0]
    np.testing.assert_allclose(trained(path, basket).vectors(name), whole.vectors(name), atol=1e-4)


def test_rows_tell_kinds_apart_by_a_category_and_by_a_number(survey_run):
    vectors = survey_run.vectors("job")
    assert of_one_kind(vectors, vectors.index.to_series().str[0], 3) == 1
    columns = survey_run.summary()["columns"]
    assert (columns["job"]["signal"], columns["coin"]["signal"]) == ("strong", "none")
    assert not columns["coin"]["claims"]
    names = survey_run.segments("job", 3).set_index("category")["name"]
    assert "travel bike" in names["A0"].lower() and "higher age" in names["B0"].lower()


def test_what_is_said_of_rows_is_what_a_cross_table_gives(survey_run):
    frame, n_checked = planted.survey(), 0
    for name, column in survey_run.summary()["columns"].items():
        for claim in column["claims"]:
            other = frame[claim["across"]]
            values = other.isin(claim["levels"]) if claim["kind"] == "share" else other
            own, rest = (
                values[frame[name].isin(claim[k])].mean() for k in ("categories", "against")
            )
            assert claim["estimate"] == pytest.approx(own - rest, rel=1e-4)
            assert (f"in {own:.0%} of rows" if claim["levels"] else f"is {own:.3g},") in claim[
                "text"
            ]
            n_checked += 1
    assert n_checked >= 3


def test_shuffled_rows_have_no_signal_also_where_most_categories_are_rare():
    rng, signals = np.random.default_rng(0), []
    for _ in range(20):
        frame = pd.DataFrame({name: rng.zipf(1.4, 2_000) % 400 for name in "abc"}).map("k{}".format)
        run = trained(
            frame.assign(x=rng.lognormal(size=2_000)), categorical=list("abc"), numeric="x"
        )
        signals += [column.facts.signal for column in run.embedded.values()]
    assert signals.count("none") >= 57


def test_a_saved_run_gives_rows_their_vectors(baskets_run, lines):
    run = Run.from_file(baskets_run.to_bytes())
    assert (run.target, run.task, run.summary()) == (None, "no target", baskets_run.summary())
    expected = run.vectors("product").loc[lines["product"][:50]]
    np.testing.assert_allclose(run.transform(lines[:50]), expected, atol=1e-6)
    features = embedder.EntityEmbedder.from_run(run).transform(lines[["product"]][:50])
    np.testing.assert_allclose(features, expected, atol=1e-6)


def test_a_copy_hides_an_item_of_few_baskets_however_many_its_lines(lines):
    secret = pd.DataFrame({"order": [100_001] * 30 + [100_002], "product": "test kit"})
    run = trained(pd.concat([lines, secret]), "order")
    copy = run.share()
    assert "test kit" in run.column("product").labels
    assert "test kit" not in report_html(run) + copy.manifest.model_dump_json()
    column = Run.from_file(copy.to_bytes()).column("product")
    partners = {KINDS[column.labels[code]] for code in column.partners(column.code("spaghetti"))}
    assert partners == {"sauce"}


def test_a_copy_has_no_share_that_stands_for_a_few_people():
    def with_answers(answers):
        few = pd.DataFrame({"job": "D", "travel": ["car"] * 20 + answers, "age": 40.0, "coin": "p"})
        return trained(pd.concat([planted.survey(), few]))

    one, other = with_answers(["bus"] * 4 + ["bike"]), with_answers(["bus"] + ["bike"] * 4)
    assert not np.allclose(one.vectors("job").loc["D"], other.vectors("job").loc["D"], atol=1e-3)
    for column in (run.share().column("job") for run in (one, other)):
        travel = next(block for m, block in column.blocks.items() if m.column == "travel")
        assert set(np.round(25 * travel.means[column.code("D")], 3)) <= {0, 5, 20}


def test_the_commands_work_with_no_view(command, library, samples, tmp_path):
    file = samples / "baskets.csv"
    assert "--basket order" in command("train", file, "--no-target").stderr
    run = command("train", file, "--no-target", "--basket", "order").stdout.strip()
    near = pd.read_csv(
        io.StringIO(command("neighbors", run, "product", "penne", "--count", 7).stdout)
    )
    assert set(KINDS[near["category"]]) == {"pasta"}
    assert len(command("map", run, "product").stdout.splitlines()) == 49
    assert "Like " in command("segments", run, "product", "--save", "kinds").stdout
    assert (
        "product_segment" in command("transform", run, file, "--segments", "kinds").stdout[:2_000]
    )
    command("segments", run, "product", "--out", tmp_path / "kinds.xlsx")
    assert (
        pd.read_excel(tmp_path / "kinds.xlsx", "profiles", engine="calamine")["categories"].tolist()
        == [8] * 6
    )
    command("export", run, "--format", "projector", "--out", tmp_path)
    assert (tmp_path / "product-metadata.tsv").read_text().startswith("category\trows\n")
    again = command("train", file, "--like", run).stdout.strip()
    assert json.loads(command("show", again, "--json").stdout)["basket"] == "order"
    for arguments in (
        ("predict", run, file),
        ("profile", run, "product"),
        ("compare", run, again, "product"),
        ("export", run, "--format", "keras", "--out", tmp_path),
    ):
        assert "needs a target, and this run has none" in command(*arguments, exit_code=1).stderr
    controls = pd.read_csv(io.StringIO(command("match", run, "product", "penne").stdout))
    assert set(KINDS[controls["match"]]) == {"pasta"}
    assert (
        "There is no view 'pattern'. Choose one of: effect"
        in command("vectors", run, "product", "--view", "pattern", exit_code=1).stderr
    )


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("age", {"basket": "job"}, "A basket is for maps with no target"),
        (None, {"epochs": 3}, "Leave out: epochs"),
        (None, {"exposure": "age"}, "needs a target"),
        (None, {"categorical": ["job"]}, "at least one more input"),
        (None, {"basket": "job", "categorical": ["job"]}, "is the basket"),
    ],
)
def test_a_choice_that_cannot_apply_is_refused(target, options, message):
    with pytest.raises(EmbedderError, match=re.escape(message)):
        embedder.train(planted.survey(), target, library=False, **options)
