"""Noise is not taken for a finding, and an accident does not hide one."""

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import planted
from benchmarks.claims import kept_by
from embedder.analysis.verdicts import score_sentence, verdict
from embedder.tables.roles import assign_roles
from embedder.training.duplicates import find_duplicates
from embedder.training.outliers import bounds_around


def trained(frame, **options):
    return embedder.train(frame, "y", library=False, **options)


def signals(run):
    return {column["signal"] for column in run.summary()["columns"].values()}


def copies_in(frame):
    table = embedder.read_table(frame)
    return find_duplicates(table, assign_roles(table, "y"), np.arange(len(table)))


def test_copied_noise_has_no_signal():
    run = trained(planted.noise(n_duplicates=8))
    assert signals(run) == {"none"} and not run.summary()["beats_guessing"]
    assert run.metrics["r2"] < 0.05
    assert any(note.startswith("88% of the rows are copies") for note in run.notes)


def test_equal_rows_are_natural_in_a_table_of_small_columns():
    small = planted.noise(n_rows=3000, classes=True).drop(columns="price")
    assert copies_in(small) is None
    assert copies_in(pd.concat([small] * 3)).n_repeats == 6000


@pytest.mark.parametrize("classes", [False, True])
def test_noise_with_a_numeric_input_does_not_beat_guessing(classes):
    run = trained(planted.noise(classes=classes))
    assert run.summary()["beats_guessing"] is False and signals(run) == {"none"}
    assert "no clear gain" in score_sentence(run)


def test_the_guess_is_the_best_constant_for_each_metric(bikes_run, samples):
    bikers = pd.read_csv(samples / "bikes.csv")["bikers"]
    assert bikes_run.baseline["mae"] == pytest.approx(
        (bikers - bikers.median()).abs().mean(), rel=0.03
    )
    assert bikes_run.baseline["rmsle"] == pytest.approx(np.log1p(bikers).std(), rel=0.03)
    assert bikes_run.summary()["beats_guessing"] is True


def test_one_wild_target_is_named_and_decides_nothing(command, library, shops, tmp_path):
    frame = shops.copy()
    frame.loc[122, "sales"] = 999999
    frame.to_csv(tmp_path / "wild.csv", index=False)
    said = command("train", tmp_path / "wild.csv", "--target", "sales")
    run = embedder.load(said.stdout.strip())
    assert signals(run) == {"strong"} and run.summary()["rows"] == 599
    assert "row 123 (999,999)" in said.stderr
    (note,) = [note for note in run.notes if "row 123" in note]
    assert "999" not in note and run.profile("store")["actual"].max() < 80


@pytest.mark.parametrize("tail", ["lognormal", "pareto", "mostly zero", "counts"])
def test_a_long_tail_is_not_wild(tail):
    for rng in map(np.random.default_rng, range(30)):
        values = {
            "lognormal": rng.lognormal(0, 2, 2000),
            "pareto": rng.pareto(1.5, 2000),
            "mostly zero": rng.lognormal(5, 1.5, 2000) * (rng.random(2000) < 0.02),
            "counts": rng.poisson(0.05, 2000).astype(float),
        }[tail]
        assert not bounds_around(values).excludes(values).any()


@pytest.mark.parametrize("wild", [[999999], [-9999], [9999] * 12, [5e4, 7e6, -1e5]])
def test_slips_and_codes_for_unknown_are_wild(wild):
    values = np.append(np.random.default_rng(0).normal(50, 10, 2000), wild)
    assert values[bounds_around(values).excludes(values)].tolist() == wild


def test_a_rare_class_in_one_shop_is_found_and_put_in_words():
    run = trained(planted.rare_fraud())
    columns = run.summary()["columns"]
    assert columns["shop"]["signal"] != "none" and columns["shop"]["association"] == "strong"
    assert columns["weekday"]["signal"] == "none" and run.summary()["beats_guessing"]
    assert "ranks highest for y = yes holds 100% of those cases" in score_sentence(run)


def test_replication_is_what_other_rows_keep_and_it_decides_the_verdict():
    rng = np.random.default_rng(0)
    area, sky = rng.integers(60, size=3000), rng.choice(["sun", "rain"], 3000)
    frame = pd.DataFrame({"area": [f"A{number}" for number in area], "sky": sky})
    frame["y"] = rng.normal(0, 0.5, 60)[area] + rng.normal(0, 1, 3000)
    run, other = map(trained, planted.halves(frame, 0))
    facts = run.summary()["columns"]["area"]
    assert facts["replication"] == pytest.approx(kept_by(other, run, "area"), abs=0.15)
    assert facts["replication"] < facts["stability"] - 0.15
    judged = verdict(run.column("area"), "effect")
    assert judged.tone == "caution" and "Do not rely on neighbours" in judged.text
