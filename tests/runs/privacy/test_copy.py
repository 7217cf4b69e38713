"""Nothing about a small group, and no single row's value, is in anything that leaves."""

import io
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape
from scipy.spatial.distance import pdist

import embedder
from benchmarks import planted
from embedder import EmbedderError, Run
from embedder.dashboard.maps.links import from_query, to_query
from embedder.exports.report import map_html, report_html
from embedder.exports.shared_copy import shared_copy, what_is_left_out
from embedder.exports.vectors import export_files
from embedder.plots.viewer import assets
from embedder.runs.annotations import Annotations, SavedSegments, SavedView
from embedder.runs.map_state import MapState
from tests.paths import FIXTURES
from tests.runs.privacy.tables import (
    CATEGORICAL,
    annotated_pay_run,
    pay_table,
    published_totals,
    rows_left,
    small_labels,
)

SEEDS = range(6)
STORED = sorted((FIXTURES / "runs").glob("*.embedder"))
OF_STORES = [path for path in STORED if "payroll" not in path.name]


@pytest.fixture(scope="module")
def trained(small):
    runs = {}

    def of(seed):
        if seed not in runs:
            runs[seed] = pay_table(seed), annotated_pay_run(pay_table(seed), small)
        return runs[seed]

    return of


def contents(run):
    """A run file's text, and every number in it."""
    with zipfile.ZipFile(io.BytesIO(run.to_bytes())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    arrays = [np.load(io.BytesIO(data)) for name, data in parts.items() if name.endswith(".npy")]
    text = b"".join(parts.values()).decode("latin-1")
    return text, np.concatenate([array.ravel() for array in arrays])


def numbers_in(text):
    return {float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*\.\d+", text)}


def without_scripts(html):
    for script in assets.files().values():
        html = html.replace(script, "")
    return html


@pytest.mark.parametrize("seed", SEEDS)
def test_no_marker_is_in_anything_that_leaves(trained, seed):
    table, run = trained(seed)
    copy, hidden = run.share(), small_labels(table)
    text, stored = contents(copy)
    state = MapState(column="division", method="pca", colour="lookup:head", selection=hidden)
    exports = [export_files(copy, kind).values() for kind in ("csv", "projector")]
    leaving = [text, *(data.decode() for files in exports for data in files)]
    leaving += [without_scripts(html) for html in (report_html(run), map_html(run, state))]
    values = {*table["pay"], *table["years"]}
    assert len(hidden) > 5
    for text in leaving:
        assert [label for label in hidden if label in text] == []
        assert numbers_in(text) & values == set()
    assert not np.isin(np.float32(table["pay"]), np.float32(stored)).any()
    # The whole run has them all, so the search would have found them.
    text, stored = contents(run)
    assert sum(label in text for label in hidden) > 5 and numbers_in(text) & set(table["years"])
    assert np.isin(np.float32(table["pay"]), np.float32(stored)).any()


@pytest.mark.parametrize("min_rows", [3, 5, 12])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_total_gives_a_small_group_straight_back(trained, seed, min_rows):
    table, run = trained(seed)
    totals = published_totals(table, run, Run.from_file(run.share(min_rows=min_rows).to_bytes()))
    shown = [part.sum() for _, parts in totals for part in parts]
    assert min(shown) >= min_rows and min(rows_left(totals)) >= min_rows
    # Hiding only the small figures would not have been enough.
    every = published_totals(table, run, run)
    assert min(rows_left(every, min_rows)) < min_rows
    n_large = sum(part.sum() >= min_rows for _, parts in every for part in parts)
    assert len(shown) > 0.6 * n_large or min_rows < 5


def test_a_hidden_vector_is_not_what_the_others_leave_of_zero(trained):
    _, run = trained(0)
    whole, kept = run.vectors("division"), run.share().vectors("division")
    np.testing.assert_allclose(pdist(kept), pdist(whole.loc[kept.index]), rtol=1e-3)
    products = kept.T @ kept
    assert np.abs(kept.sum()).max() < 1e-4 * np.abs(kept).max(axis=None)
    assert np.abs(products - np.diag(np.diag(products))).max(axis=None) < 1e-4 * products.iloc[0, 0]


def test_the_samples_keep_their_categories_and_nearly_their_figures(bikes_run, stores_run, samples):
    lacking = {}
    for run in (bikes_run, stores_run):
        copy, moves = Run.from_file(run.share().to_bytes()), []
        for name in run.columns:
            whole, kept = (each.profile(name).set_index("category") for each in (run, copy))
            lacking |= whole["rows"].drop(kept.index).to_dict()
            whole = whole.loc[kept.index]
            assert kept["rows"].equals(whole["rows"])
            # An adjusted figure moves by the rounding of its mean, or else not at all.
            moved, rounding = (kept[each] - whole[each] for each in ("adjusted", "actual"))
            assert (
                np.isclose(moved, rounding, atol=0.01) | (moved.abs() < 0.01) | moved.isna()
            ).all()
            moves += list((kept["actual"] / whole["actual"] - 1).abs())
        assert 0 < np.median(moves) < 0.005 and max(moves) < 0.1
    # One hour had heavy rain and one store has two days. The next smallest guard them.
    assert lacking == {"heavy rain/snow": 1, "light rain/snow": 781, "S034": 2, "S172": 9}
    pairs = {"bikes": (bikes_run, "hour", "weekday"), "stores": (stores_run, "store", "promotion")}
    for sample, (run, *pair) in pairs.items():
        table = pd.read_csv(samples / f"{sample}.csv", dtype=dict.fromkeys(pair, str))
        cells = table.groupby(pair)[run.target]
        kept = run.share().profile(*pair).set_index(["category", "level"])["actual"].dropna()
        assert len(kept) > 0.95 * len(cells)
        moves = (kept - cells.mean()[kept.index]).abs() / cells.sem()[kept.index]
        # The manual promises this of a typical figure.
        assert moves.median() < 1


def test_a_copy_has_the_runs_findings_with_its_own_figures(bikes_run, stores_run, survey_run):
    def without_figures(texts):
        texts = (re.sub(r"\d[\d,.]*", "#", text) for text in texts)
        return [re.sub(r"# to #|up to #|# or more", "a range", text) for text in texts]

    for run in (bikes_run, stores_run, survey_run):
        whole, copy = run.summary(), Run.from_file(run.share().to_bytes())
        shared = copy.summary()
        kept = [text for text in whole["summary"] if "rain/snow" not in text]
        assert without_figures(shared["summary"]) == without_figures(kept) != []
        assert all(escape(text) in report_html(run) for text in shared["summary"])
        for name, column in shared["columns"].items():
            told = without_figures(whole["columns"][name]["findings"])
            assert set(without_figures(column["findings"])) <= set(told)
    means = bikes_run.share().profile("hour").set_index("category")["actual"]
    claims = bikes_run.share().summary()["columns"]["hour"]["claims"]
    (ends, *_) = (claim for claim in claims if claim["kind"] == "level")
    assert ends["estimate"] == pytest.approx(means["17"] - means["4"])
    assert f"hour 17 ({means['17']:.0f} in 365 rows)" in ends["text"]


def test_a_finding_about_a_hidden_category_is_left_out(bikes_run):
    whole, shared = (run.summary()["columns"]["weather"] for run in (bikes_run, bikes_run.share()))
    assert any("light rain/snow" in text for text in whole["findings"])
    n_lacking = len(bikes_run.summary()["summary"]) - len(bikes_run.share().summary()["summary"])
    assert bikes_run.share().manifest.left_out.n_findings == n_lacking
    assert "rain/snow" not in str(shared) and len(shared["findings"]) < len(whole["findings"])


def test_an_empty_list_of_columns_is_refused(shops_run):
    with pytest.raises(EmbedderError, match="needs at least one column"):
        shops_run.share(columns=[])


def test_a_copy_keeps_the_steps_of_a_tariff(tariffs_run):
    rows = planted.tariffs().drop(columns="rate")
    whole, shared = (run.predict(rows)["prediction"] for run in (tariffs_run, tariffs_run.share()))
    assert any(table.edges for table in tariffs_run.share().manifest.combinations)
    assert (shared - whole).abs().quantile(0.95) < 0.01 * whole.std()


def test_a_copy_predicts_much_as_the_run_does(stores_run, samples):
    rows = pd.read_csv(samples / "stores.csv", nrows=2000, dtype=str)
    rows = rows[rows["store"].isin(stores_run.share().column("store").labels)]
    whole, shared = (run.predict(rows)["prediction"] for run in (stores_run, stores_run.share()))
    np.testing.assert_allclose(shared, whole, rtol=0.01)


def test_look_up_tables_lose_their_small_combinations_and_keep_the_rest(permissions_run):
    rows, copy = planted.permissions(n_rows=12_000)[:10_000], permissions_run.share()
    whole, encoder, n_checked = permissions_run.corrections, copy.manifest.encoder, 0

    def shifts_by_row(run, inputs):
        at = [table.inputs for table in run.corrections.combinations].index(inputs)
        table, own = run.corrections.combinations[at], run.manifest.encoder
        read = run.read(rows)
        keys = table.keys(own, own.codes(read), own.numbers(read))
        shifts = pd.Series(run.corrections.shifts[at][:, 0], run.corrections.keys[at])
        return shifts.reindex(keys).to_numpy()

    assert min(map(np.min, whole.rows)) < 5 and len(encoder.categorical) == 4
    for table in (table for table in copy.corrections.combinations if table.inputs):
        kept, every = (shifts_by_row(run, table.inputs) for run in (copy, permissions_run))
        sizes = rows.groupby(list(table.inputs))["refused"].transform("size").to_numpy()
        assert np.isnan(kept[sizes < 5]).all()
        np.testing.assert_array_equal(kept[~np.isnan(kept)], every[~np.isnan(kept)])
        n_checked += np.sum(~np.isnan(kept))
    assert n_checked > 10_000


def test_a_threshold_of_1_leaves_nothing_out(trained):
    table, run = trained(0)
    chosen = replace(run, annotations=run.annotations.model_copy(update={"min_rows": 1}))
    copy = Run.from_file(chosen.share().to_bytes())
    assert copy.summary() == run.summary() | {"id": copy.id, "copy": True}
    assert copy.annotations == chosen.annotations
    pd.testing.assert_frame_equal(copy.predict(table), run.predict(table))


def test_a_copy_says_what_it_lacks_and_can_only_lose_more(trained):
    table, run = trained(1)
    copy = Run.from_file(run.share().to_bytes())
    n_lacking = table["division"].nunique() - len(copy.column("division"))
    assert "under 5 rows" in copy.notes[0] and f"{n_lacking} of division" in copy.notes[0]
    assert escape(copy.notes[0]) in report_html(run)
    assert copy.share(min_rows=1).summary() == copy.summary() | {"id": copy.share().id}
    stricter = copy.share(min_rows=12)
    n_lacking = table["division"].nunique() - len(stricter.column("division"))
    assert stricter.profile("division")["rows"].min() >= 12
    assert f"{n_lacking} of division" in stricter.notes[0] and len(stricter.notes) == len(
        copy.notes
    )


def test_a_copy_of_chosen_columns_has_nothing_of_the_others(trained):
    table, run = trained(2)
    copy = Run.from_file(run.share(columns=["title", "gender"]).to_bytes())
    others = ["department", "division", "years", *table["department"], *table["division"]]
    for text in (contents(copy)[0], without_scripts(report_html(run, columns=["title", "gender"]))):
        assert [word for word in set(others) if word in text] == []
    pd.testing.assert_frame_equal(copy.profile("title"), run.share().profile("title"))
    assert copy.summary()["columns"]["gender"]["held_equal"][-1] == "other columns"
    assert copy.transform(table[table["title"].isin(copy.column("title").labels)]).shape[1] > 1
    with pytest.raises(EmbedderError, match="cannot predict: it holds only some of the columns"):
        copy.predict(table)


def test_a_column_of_single_rows_goes_whole(shops, small):
    table = shops.assign(buyer=[f"buyer-{row}" for row in range(len(shops))])
    run = embedder.train(table, "sales", categorical=["buyer", "store"], library=False, **small)
    copy = Run.from_file(run.share().to_bytes())
    assert copy.columns == ["store"] and "buyer-" not in contents(copy)[0]
    with pytest.warns(UserWarning, match="600 rows have an unseen category"):
        assert np.corrcoef(copy.predict(table)["prediction"], table["sales"])[0, 1] > 0.8
    with pytest.raises(EmbedderError, match="No category of 'buyer' can be shared"):
        map_html(run, MapState(column="buyer"))


def test_a_filter_a_note_and_a_class_name_no_single_row(shops, small):
    table = shops.assign(grade=np.where(shops["sales"] > 45, "high", "low"))
    table.loc[0, "store"], table.loc[1, "grade"], table.loc[122, "sales"] = "kiosk", "unique", 1e6
    options = {"categorical": ["store"], "library": False} | small
    run = embedder.train(table, "sales", where=["store != kiosk", "sky != rain"], **options)
    assert run.share().summary()["where"] == ['store != "(withheld)"', "sky != rain"]
    run = embedder.train(table, "sales", **options)
    assert "row 123" in "".join(run.notes) and "123" not in "".join(run.share().notes)
    copy = embedder.train(table, "grade", **options).share()
    assert "unique" not in contents(copy)[0]
    assert set(copy.profile("store")["class"]) == {"high", "low", "(small class 3)"}


def test_the_papers_scaling_does_not_give_the_greatest_value_away(shops, small):
    run = embedder.train(shops, "sales", preset="paper", library=False, **small)
    copy = Run.from_file(run.share().to_bytes())
    assert np.isclose(np.exp(run.manifest.encoder.target.spread), shops["sales"].max())
    assert copy.manifest.encoder.target.spread == 4 and "paper's recipe" in copy.why_no_model
    shared, whole = copy.profile("store"), run.profile("store")
    np.testing.assert_allclose(shared["adjusted"], whole["adjusted"], atol=0.2)
    np.testing.assert_allclose(shared["actual"], whole["actual"], atol=0.2)
    pd.testing.assert_frame_equal(copy.vectors("store"), run.vectors("store"), rtol=1e-5)


def test_a_typed_name_is_kept_and_one_that_gives_something_away_is_replaced(trained):
    table, run = trained(0)
    sizes = table["division"].value_counts()
    # The first segment has every hidden division.
    members = dict.fromkeys(sizes.index, 1) | dict(zip(sizes.index, [2, 3, 4, 5], strict=False))
    typed = ("Tier 2", "Hired 2009 to 2016", "40,000 to 60,000")
    unsafe = ("High (mean 81,230)", f"Like {sizes.index[-1]}")
    saved = SavedSegments(
        name="A", column="division", view="actual", names=typed + unsafe, segments=members
    )
    run = replace(run, annotations=Annotations(segmentations=(saved,)))
    means = run.share().profile("division").set_index("category")["actual"]
    bands = tuple(f"{means[label]:,.0f}" for label in sizes.index[2:4])
    assert run.share().annotations.segmentations[0].names == typed + bands
    assert f'get another name: "{unsafe[0]}", "{unsafe[1]}".' in what_is_left_out(run)[-1]


def test_a_pay_band_is_named_by_its_rounded_range(trained):
    _, run = trained(0)
    copy = run.share()
    table = copy.segments("division", use="Bands").merge(copy.profile("division"), on="category")
    for name, means in table.groupby("name")["actual"]:
        assert name == " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (min(means), max(means))))
        assert name not in run.annotations.segmentations[0].names


def test_a_view_is_left_out_only_if_it_shows_or_names_a_hidden_category(shops, small):
    names = {"7": "Department of Police", "8": "Department of Parks", "12": "Depot North"}
    table = shops.assign(store=shops["store"].replace(names))
    table.loc[:2, "store"] = ["Department of Ethics", "Depot", "2"]
    table.loc[3:9, "store"] = "Annex"
    run = embedder.train(table, "sales", categorical=["store"], library=False, **small)
    kept = ["Department of Police", "Depot North is high", "Top 2", "Tier 2"]
    named = ["About the department of ethics", "The depot", "Store 2", "007 and 2"]
    views = [SavedView(name=name, state=MapState(column="store")) for name in kept + named]
    views.append(SavedView(name="Shown", state=MapState(column="store", focus="Depot")))
    run = replace(run, annotations=Annotations(views=views))
    assert [view.name for view in run.share().annotations.views] == kept
    listing = ", ".join(f'"{name}"' for name in [*named, "Shown"])
    assert what_is_left_out(run)[-1].endswith(f"are left out too: {listing}.")


def test_a_link_marks_the_same_categories_for_the_owner_and_a_viewer(trained):
    _, run = trained(0)
    copy, labels = shared_copy(run), run.column("division").labels
    shown = copy.column("division").labels[-2:]
    selection = (
        *(label for label in labels if label not in copy.column("division").labels),
        *shown,
    )
    link = to_query(run, MapState(column="division", selection=selection))
    assert from_query(copy, link) == (MapState(column="division", selection=shown), [])
    link = to_query(copy, MapState(column="division", selection=shown))
    assert from_query(run, link)[0].selection == shown


def test_a_part_that_a_later_release_adds_stays_behind(shops_run):
    view = SavedView(name="A", state=MapState(column="store", pin="private"), by="private")
    later = replace(shops_run, annotations=Annotations(views=(view,), pins=["private"]))
    assert "private" in contents(later)[0] and "private" not in contents(later.share())[0]
    assert [view.name for view in later.share().annotations.views] == ["A"]


@pytest.mark.parametrize("path", OF_STORES, ids=lambda path: path.stem)
def test_a_run_of_an_earlier_format_can_be_shared(path):
    run = embedder.load(path)
    copy = Run.from_file(run.share().to_bytes())
    whole, kept = (each.column("store") for each in (run, copy))
    n_hidden = 0 if re.search("format-1|copy", path.name) else 3
    assert len(whole) - len(kept) == n_hidden
    codes = list(map(whole.code, kept.labels))
    assert list(kept.counts) == list(whole.counts[codes])
    if run.target:
        assert 0 < np.abs(kept.means - whole.means[codes]).max() < 0.05 * whole.means.max()
    assert not re.search("kiosk|stall|Ely", contents(copy)[0])
    assert "<h2>store</h2>" in report_html(copy)


def test_the_commands_make_the_copy_and_open_it(trained, command, library, tmp_path):
    table, run = trained(0)
    run.save(whole := tmp_path / "whole.embedder")
    said = command("share", whole, "--out", copy := tmp_path / "copy.embedder")
    assert "under 5 rows" in said.stderr
    command("map", whole, "division", "--out", page := tmp_path / "map.html")
    embedder.plot(run, "division").save(plot := tmp_path / "plot.html")
    table.drop(columns="pay").to_csv(rows := tmp_path / "rows.csv", index=False)
    largest = table["division"].mode()[0]
    printed = [
        command(name, copy, *arguments).stdout
        for name, *arguments in [
            ("vectors", "division"),
            ("map", "division"),
            ("profile", "division", "--across", "gender"),
            ("segments", "division", "--use", "Bands"),
            ("match", "division", largest),
            ("compare", whole, "division"),
        ]
    ]
    for text in (*printed, page.read_text(), plot.read_text()):
        assert largest in text and not any(label in text for label in small_labels(table))
    assert "under 5 rows" in command("show", copy).output
    assert len(command("predict", copy, rows).stdout.splitlines()) == len(table) + 1
    command("share", whole, "--out", copy, "--min-rows", 1, "--column", "division")
    assert embedder.load(copy).column("division").labels == run.column("division").labels
    # A library takes a copy for a run of its own, so the whole run can follow it.
    assert library.add(run.share()).is_new and library.add(run).is_new
    assert set(CATEGORICAL) == set(library.load(run.id).columns)
