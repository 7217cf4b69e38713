"""A run of an earlier format opens whole, and asks to train again only for what it lacks."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder.analysis.comparison import changes
from embedder.analysis.verdicts import verdict
from embedder.dashboard.maps.links import from_query
from embedder.runs.annotations import Annotations
from embedder.runs.manifest import read_manifest
from embedder.runs.migration import upgraded
from tests.paths import FIXTURES


def each_run(pattern, having="vectors"):
    paths = sorted((FIXTURES / "runs").glob(f"{pattern}.embedder"))
    paths = [path for path in paths if having in expected(path)]
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def expected(path):
    return json.loads(path.with_suffix(".json").read_text())


def stored(path, name):
    with zipfile.ZipFile(path) as archive:
        data = archive.read(name)
    return np.load(io.BytesIO(data)) if name.endswith(".npy") else json.loads(data)


@each_run("format-1-*")
def test_it_keeps_its_facts_and_has_null_for_the_new_ones(path):
    run = embedder.load(path)
    for facts, old in zip(
        run.summary()["columns"].values(), stored(path, "run.json")["columns"], strict=True
    ):
        assert (facts["signal"], facts["stability"]) == (old["signal"], old["stability"]["effect"])
        assert facts["association"] is None and facts["replication"] is None
    assert run.summary()["beats_guessing"] is True


@each_run("format-1-*")
def test_its_profiles_have_its_stored_figures_and_no_made_up_ones(path):
    run = embedder.load(path)
    column = run.column(run.columns[0])
    found = run.profile(column.name)
    np.testing.assert_allclose(found["actual"], stored(path, "column0/means.npy").ravel())
    assert found["adjusted"].notna().all() and found[["low", "high"]].isna().all(axis=None)
    across = run.profile(column.name, column.facts.breakdowns[0].column)
    assert across["adjusted"].notna().all() and across[["rows", "actual"]].isna().all(axis=None)


@each_run("format-1-*")
def test_it_says_to_train_again_where_a_fact_is_missing(path):
    run = embedder.load(path)
    column = max((c for c in run.embedded.values() if c.is_readable), key=len)
    assert "Train again to learn whether other rows" in verdict(column, "effect").text
    found = changes(column, column, "effect")
    assert "Train both runs again" in found.summary and len(found.table) == len(column)


@each_run("*")
def test_saved_again_it_is_the_same_run_with_the_annotations_of_a_later_release(path, library):
    run = embedder.load(path)
    later = run.annotations.model_dump(mode="json") | {"pins": [{"at": 3}]}
    library.add(run)
    library.annotate(run.id, lambda _: Annotations.model_validate(later))
    library.annotate(run.id, lambda now: now.model_copy(update={"name": "Renamed"}))
    again = embedder.Run.from_file(library.load(run.id).to_bytes())
    assert (
        again.annotations.model_dump()["pins"] == [{"at": 3}] and again.summary() == run.summary()
    )
    assert again.arrays.keys() == run.arrays.keys()
    for name, array in run.arrays.items():
        np.testing.assert_array_equal(again.arrays[name], array)


@each_run("format-[23]-*", having="profile")
def test_its_profile_is_what_its_release_printed(path):
    printed = pd.DataFrame(**expected(path)["profile"])
    found = embedder.load(path).profile("department" if "payroll" in path.name else "store")
    pd.testing.assert_frame_equal(found[printed.columns], printed, check_dtype=False, atol=1e-5)


@each_run("format-[23]-*", having="link")
def test_a_saved_link_opens_the_same_picture(path):
    run = embedder.load(path)
    # These links ask for a colour by the mean, which a run with no target never had.
    colour = "mean" if run.target else "rows"
    state, complaints = from_query(run, expected(path)["link"] | {"colour": colour})
    saved = run.annotations.views[0].state.changed(colour=colour)
    # A link holds which categories are selected, and not in what order.
    assert (state.changed(selection=saved.selection), complaints) == (saved, [])
    hidden = [] if run.manifest.left_out else ["kiosk"]
    assert sorted(state.selection) == sorted(saved.selection) == ["7", "NA", *hidden]


@each_run("format-2-regression")
def test_its_means_are_what_its_release_predicted(path):
    found = embedder.load(path).predict(pd.DataFrame(expected(path)["rows"]), mean=True)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected(path)["means"]), atol=1e-4)


@each_run("format-2-regression")
@pytest.mark.parametrize("format", [3, 4])
def test_saved_again_with_null_evidence_it_is_still_untested(path, format):
    run = embedder.load(path)
    description = run.manifest.model_dump(mode="json") | {"format": format}
    for facts in description["columns"]:
        assert facts.pop("is_untested")
        facts["evidence"] = None
    assert read_manifest(upgraded(description)).columns == run.manifest.columns
