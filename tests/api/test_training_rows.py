"""Rows that trained a run are cross-fitted in any subset and order, and new rows are not."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import embedder
from embedder.exports import row_files
from embedder.runs import prediction
from embedder.settings import Settings
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.training import preparation, row_assignment
from embedder.training.table import TrainingTable

N_ROWS = 4_000


def customers(seed, n_rows=N_ROWS):
    """Five rows to a postcode, so that about half of the rows repeat another's postcode and day."""
    effects = np.random.default_rng(0).normal(0, 1, 800)
    rng = np.random.default_rng(seed)
    postcode, day = rng.integers(0, 800, n_rows), rng.integers(0, 7, n_rows)
    chance = 1 / (1 + np.exp(-effects[postcode] - 0.15 * (day - 3)))
    return pd.DataFrame(
        {
            "postcode": [f"P{code}" for code in postcode],
            "day": [f"D{code}" for code in day],
            "age": rng.normal(40, 10, n_rows).round(4),
            "left": (rng.random(n_rows) < chance).astype(int),
        }
    )


def trained(table, **roles):
    roles |= {"categorical": ["postcode", "day"]}
    return embedder.train(table, "left", members=2, epochs=15, library=False, **roles)


@pytest.fixture(scope="module")
def table():
    return customers(1)


@pytest.fixture(scope="module")
def run(table):
    return trained(table, numeric=["age"])


def auc_gap(transform, part):
    """How much better the next model seems on its own rows than it is on new ones."""
    later = customers(2, 20_000)
    features = transform(part)
    model = LogisticRegression().fit(features, part["left"])
    seems = roc_auc_score(part["left"], model.decision_function(features))
    real = roc_auc_score(later["left"], model.decision_function(transform(later)))
    assert real > 0.58
    return seems - real


@pytest.mark.filterwarnings("ignore::embedder.UnseenCategoryWarning")
@pytest.mark.parametrize("inputs_repeat", [False, True])
def test_the_next_models_auc_is_honest_on_a_part_of_the_table(table, run, inputs_repeat):
    run = trained(table) if inputs_repeat else run
    for part in (table[1:], table.sample(frac=0.7, random_state=0)):
        # From one draw of the table to the next, the gap varies by about 0.025.
        assert auc_gap(run.transform, part) < 0.05
    assert auc_gap(lambda part: prediction.features(run, run.read(part), "effect"), table) > 0.1


@pytest.mark.filterwarnings("ignore::embedder.UnseenCategoryWarning")
def test_each_row_of_a_mixed_table_gets_what_it_would_alone(table, run):
    part, later = table.sample(300, random_state=0), customers(2, 300)
    mixed = pd.concat([part, later]).drop(columns="left")
    respelt = mixed.assign(postcode=mixed["postcode"].str.lower(), age=mixed["age"].astype("f4"))
    as_new = prediction.features(run, run.read(later), "effect")
    expected = np.vstack([run.transform(table).loc[part.index], as_new])
    np.testing.assert_allclose(run.transform(respelt), expected, atol=1e-5)


def test_the_command_and_the_pages_download_cross_fit_a_part_in_batches(
    table, run, command, tmp_path, monkeypatch
):
    monkeypatch.setattr(row_files, "MAX_BATCH_ROWS", 200)
    part = table.sample(700, random_state=0)
    expected = run.transform(table).loc[part.index]
    part.to_csv(tmp_path / "part.csv", index=False)
    run.save(tmp_path / "run.embedder")
    printed = command("transform", tmp_path / "run.embedder", tmp_path / "part.csv")
    assert "have not seen the targets of those rows" in printed.stderr
    download = row_files.table_bytes(row_files.Request(run, "effect"), run.read(part))
    for output in (printed.stdout.encode(), download):
        written = pd.read_csv(io.BytesIO(output))[list(expected)]
        np.testing.assert_allclose(written, expected, atol=1e-5)


@pytest.mark.parametrize("min_rows", [1, 5])
def test_a_copy_to_share_cannot_tell_a_training_row(table, run, min_rows):
    assert "folds/fingerprints.npy" in zipfile.ZipFile(io.BytesIO(run.to_bytes())).namelist()
    copy = run.share(min_rows=min_rows)
    assert copy.manifest.folds is None
    assert not [name for name in copy.arrays if name.startswith("folds/")]


def test_a_run_with_no_fingerprints_cross_fits_its_whole_table_and_warns_of_a_part(table, run):
    """Format 3 is such a run."""
    folds = run.manifest.folds.model_copy(update={"n_fingerprints": 0, "fingerprinted_rows": 0})
    arrays = {name: array for name, array in run.arrays.items() if not name.startswith("folds/")}
    older = replace(run, manifest=run.manifest.model_copy(update={"folds": folds}), arrays=arrays)
    pd.testing.assert_frame_equal(older.transform(table), run.transform(table))
    with pytest.warns(embedder.EmbedderWarning, match="look like the rows that trained the run"):
        older.transform(table[1:])


def source_and_roles(table, categorical, **roles):
    read = embedder.read_table(table)
    return TrainingTable.in_memory(read), assign_roles(
        read, "left", RoleChoices(categorical=categorical, **roles)
    )


@pytest.mark.parametrize("columns", [["postcode", "day"], ["postcode"], ["day"]])
def test_the_halves_share_out_each_category_as_evenly_as_a_random_draw(table, columns):
    made = row_assignment.assign_rows(*source_and_roles(table, columns), Settings())
    side = pd.Series(np.where(made.left_out & row_assignment.HALF_MASKS[0], 1, -1))
    # Under a random draw, the squared gaps add up to the number of rows.
    assert np.sum(side.groupby(table[columns[0]]).sum() ** 2) < 1.5 * N_ROWS


def test_a_long_table_keeps_the_fingerprints_of_its_rarest_categories(table, monkeypatch):
    monkeypatch.setattr(preparation, "MAX_FINGERPRINTS", 500)
    source, roles = source_and_roles(table, ["postcode", "day"], numeric=["age"])
    prepared = preparation.prepare(source, roles, Settings(), lambda _: None)
    keys = preparation.encoded_keys(source.sample, prepared.encoder, prepared.rows.codes)
    is_kept = np.isin(keys.astype(np.uint32), prepared.fingerprints["folds/fingerprints"])
    sizes = table.groupby("postcode")["left"].transform("size")
    assert is_kept.sum() == 500
    assert sizes[is_kept].max() <= sizes[~is_kept].min()
