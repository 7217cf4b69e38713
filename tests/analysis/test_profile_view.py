"""The profile view and the joint map, against what was planted and a group-by."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import EmbedderError
from embedder.analysis.hierarchies import first_map
from embedder.analysis.map_text import describe_map
from embedder.analysis.traits import unusual
from embedder.dashboard.maps.links import from_query, to_query
from embedder.exports.report import report_html
from embedder.plots.scene import build_scene, opening_state
from embedder.plots.viewer.payload import map_json
from embedder.stats.mca import mca
from embedder.stats.neighbours import nearest

KINDS = {"old": (1930, 9_000), "new": (2000, 9_000), "terrace": (1970, 3_000)}


def houses(n=3_000, seed=0):
    """Three kinds of district differ in age and lot, while the price follows the district alone."""
    rng = np.random.default_rng(seed)
    districts = np.array([f"{kind} {letter}" for kind in KINDS for letter in "abcde"])
    codes = rng.integers(len(districts), size=n)
    year, lot = np.array(list(KINDS.values()))[codes // 5].T
    return pd.DataFrame(
        {
            "district": districts[codes],
            "ward": np.array(["north", "south", "east", "west", "centre"])[codes % 5],
            "year_built": np.round(year + rng.normal(0, 12, n)),
            "lot": np.round(lot + rng.normal(0, 1_500, n)),
            "secret": codes + rng.normal(0, 1, n),
            "price": 200 + 5 * (codes % 5) + rng.normal(0, 20, n),
        }
    )


def customers(n=3_000):
    rng = np.random.default_rng(0)
    is_loose = rng.random(n) < 0.4

    def mostly(loose, firm):
        return np.where(is_loose ^ (rng.random(n) < 0.15), loose, firm)

    return pd.DataFrame(
        {
            "contract": mostly("monthly", "yearly"),
            "support": mostly("without", "with"),
            "payment": mostly("cheque", "card"),
            "colour": rng.choice(["red", "blue"], n),
            "left": mostly("Yes", "No"),
        }
    )


@pytest.fixture(scope="module")
def run():
    return embedder.train(houses(), "price", ignore="secret", library=False)


@pytest.fixture(scope="module")
def churn():
    return embedder.train(customers(), "left", library=False)


def drawn(run, state):
    return json.loads(map_json(build_scene(run, state)))


def test_a_line_opens_as_a_profile_with_named_groups_and_axes(run):
    assert run.summary()["columns"]["district"]["default_view"] == "profile"
    state = opening_state(first_map(run))
    assert (state.column, state.view, state.colour) == ("district", "profile", "mean")
    data = drawn(run, state)
    names = {data["labels"][g["codes"][0]].split()[0]: g["name"].lower() for g in data["groups"]}
    assert [len(group["codes"]) for group in data["groups"]] == [5, 5, 5]
    assert "earlier year built" in names["old"] and "later year built" in names["new"]
    assert "lower lot" in names["terrace"]
    ends = " ".join(data["words"]["axes"] + data["words"]["lowEnds"])
    assert all(end in ends for end in ("earlier year", "later year", "lower lot", "higher lot"))


def test_a_real_learned_map_stays_the_default(bikes_run, stores_run):
    assert bikes_run.summary()["columns"]["weekday"]["default_view"] == "effect"
    assert stores_run.summary()["columns"]["store"]["default_view"] == "effect"
    assert (
        build_scene(bikes_run, opening_state(bikes_run.column("weekday"))).projection.method
        == "pca"
    )


def test_a_profile_has_the_target_but_no_parent_and_nothing_ignored(run):
    assert {m.column for m in run.column("district").facts.measures} == {
        "price",
        "year_built",
        "lot",
    }
    assert "secret" not in {m.column for c in run.embedded.values() for m in c.facts.measures}
    with pytest.raises(EmbedderError, match="Choose from: price, year_built, lot"):
        run.vectors("district", "profile", using="ward")
    with pytest.raises(EmbedderError, match="only for the profile view"):
        run.vectors("district", using="lot")


def test_the_chosen_columns_decide_what_is_alike(run):
    def share_of_one_kind(using):
        vectors = run.vectors("district", "profile", using=using)
        kinds = vectors.index.str.split().str[0].to_numpy()
        return np.mean(kinds[nearest(vectors.to_numpy(), 2)] == kinds[:, None])

    assert share_of_one_kind(["year_built", "lot"]) == 1 and share_of_one_kind("price") < 0.3
    controls = run.match("district", "old a", 4, "profile", using="year_built")
    assert sorted(controls["match"]) == ["old b", "old c", "old d", "old e"]
    run.segments("district", 2, "profile", using="lot", save="lots")
    again = run.segments("district", use="lots").set_index("category")["name"]
    assert set(again.filter(like="terrace")) == {"Lower lot"} and again["old a"] == "Higher lot"


def test_a_card_says_what_is_unusual_as_a_group_by_does(run):
    column, frame = run.column("district"), houses()
    found, code = unusual(column), column.code("terrace a")
    place = int(found.places[code, 0])
    assert found.features[place][0].column == "lot"
    assert found.values[code, 0] == pytest.approx(
        frame.groupby("district")["lot"].mean()["terrace a"]
    )
    assert found.overall[place] == pytest.approx(frame["lot"].mean())


def test_weights_count_with_no_target():
    frame = houses()[["district", "year_built", "lot"]].assign(n=np.arange(3_000) % 4 + 1)
    column = embedder.train(frame, None, weight="n", library=False).column("district")
    lot = next(column.plain_means(m) for m in column.blocks if m.column == "lot")
    sums = frame.assign(lot=frame["lot"] * frame["n"]).groupby("district")[["lot", "n"]].sum()
    np.testing.assert_allclose(
        lot.means[:, 0], (sums["lot"] / sums["n"])[list(column.labels)], 1e-5
    )


def test_a_shuffled_column_is_not_to_be_read():
    frame, tones = houses()[["district", "year_built", "lot"]], []
    for seed in range(20):
        shuffled = frame.assign(district=np.random.default_rng(seed).permutation(frame["district"]))
        column = embedder.train(shuffled, None, library=False).column("district")
        tones.append(describe_map(column, "profile").verdict.tone)
    assert tones.count("bad") >= 19


def test_a_link_keeps_the_columns_and_the_axes(run):
    state = opening_state(run.column("district")).changed(using=("lot", "price"))
    state = state.changed(x="mean", y="column:lot")
    assert from_query(run, to_query(run, state)) == (state, [])
    assert from_query(run, to_query(run, state) | {"using": '["secret"]'})[1] == ["using"]


def test_findings_are_about_the_categories_that_are_shown(run):
    shown = [label for label in run.column("district").labels if "terrace" not in label]
    words = drawn(run, opening_state(run.column("district")).changed(isolated=shown))["words"]
    texts = " ".join(finding["text"] for finding in words["findings"] + words["rankingFindings"])
    assert "year built" in texts and "terrace" not in texts


def test_a_copy_keeps_the_map_but_no_column_that_was_left_out(run):
    copy = run.share()
    assert copy.summary()["columns"]["district"]["default_view"] == "profile"
    assert [m.column for m in run.share(columns="district").column("district").facts.measures] == [
        "price"
    ]
    assert "district: learned weights" in report_html(run, weights=True)


def test_small_columns_open_on_one_map_with_the_target_among_them(churn, command, tmp_path):
    assert first_map(churn) is churn.joint
    churn.save(path := tmp_path / "churn.embedder")
    table = pd.read_csv(io.StringIO(command("map", path, "--all-columns").stdout))
    assert list(table) == ["column", "category", "rows", "x", "y"]
    assert table.set_index("category")["rows"]["monthly"] == sum(
        customers()["contract"] == "monthly"
    )
    x = table.set_index("category")["x"] - np.average(table["x"], weights=table["rows"])
    x /= x["Yes"]
    assert (x[["monthly", "without", "cheque"]] > 0.8).all() and (
        x[["yearly", "card"]] < -0.5
    ).all()
    assert (x[["red", "blue"]].abs() < 0.15).all()
    assert report_html(churn).split("<h2>")[1].startswith("All columns together")


def test_mca_has_the_axes_of_a_decomposition_of_the_rows():
    marks = pd.get_dummies(customers()).to_numpy(float)
    masses = marks.mean(axis=0)
    first_axis = np.linalg.svd((marks - masses) / np.sqrt(masses), full_matrices=False)[2][0]
    ours = mca(marks.T @ marks, len(marks), 5)[:, 0]
    assert abs(np.corrcoef(ours, first_axis / np.sqrt(masses))[0, 1]) == pytest.approx(1)
