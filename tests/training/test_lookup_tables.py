"""The look-up tables beside the network: what they catch, and what they leave alone."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import embedder
from benchmarks import planted
from embedder.analysis.verdicts import corrections_sentence
from embedder.runs import prediction
from embedder.training.lookup_tables import range_edges


def estimates(run, rows, **options):
    return prediction.estimates(run, run.read(rows), **options)


def test_pairs_of_rare_ids_are_learnt(permissions_run):
    table = planted.permissions(n_rows=12_000)
    earlier, rows = table[:10_000], table[10_000:]
    alone, whole = (
        roc_auc_score(rows["refused"], estimates(permissions_run, rows, corrected=corrected)[:, 1])
        for corrected in (False, True)
    )
    additive = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    additive.fit(earlier.iloc[:, :4], earlier["refused"])
    without_pairs = roc_auc_score(rows["refused"], additive.decision_function(rows.iloc[:, :4]))
    assert whole > max(alone + 0.03, without_pairs)
    assert permissions_run.metrics["auc"] == pytest.approx(whole, abs=0.04)
    assert permissions_run.predict(rows).iloc[:, -1].mean() == pytest.approx(
        rows["refused"].mean(), abs=0.02
    )
    assert "tables of pairs and triples" in corrections_sentence(permissions_run)


def test_no_shift_of_a_pair_rests_on_one_row(permissions_run):
    encoder, corrections = permissions_run.manifest.encoder, permissions_run.corrections
    table = permissions_run.read(planted.permissions(n_rows=12_000)[:10_000])
    n_rows = []
    for combination, keys in zip(corrections.combinations, corrections.keys, strict=True):
        if len(combination.inputs) > 1:
            found = combination.keys(encoder, encoder.codes(table), encoder.numbers(table))
            n_rows += pd.Series(found).value_counts()[keys.astype(np.int64)].tolist()
    assert len(n_rows) > 1000 and min(n_rows) == 2


def test_exact_amounts_are_told_apart_also_after_saving(tariffs_run, tmp_path, command):
    tariffs_run.save(path := tmp_path / "tariffs.embedder")
    rows = pd.DataFrame({"region": "A", "amount": [0, 1210, 1217, 1224, 1231]})
    predicted = embedder.load(path).predict(rows)["prediction"]
    np.testing.assert_allclose(predicted, [10, 10, 14, 10, 14], atol=0.5)
    assert tariffs_run.metrics["rmse"] < 0.6
    assert "look-up tables for amount" in command("show", path).stderr


def test_a_class_among_several_is_corrected_too(small):
    rows = planted.tariffs().assign(band=lambda t: pd.cut(t["rate"], [0, 12.5, 15.5, 99]))
    rows = rows.drop(columns="rate").astype({"band": str})
    run = embedder.train(
        rows[:6000], "band", numeric=["amount"], categorical=["region"], library=False, **small
    )
    new = rows[6000:].query("amount > 0")
    assert (run.predict(new)["prediction"] == new["band"]).mean() > 0.75


def test_noise_gets_no_correction(small):
    for seed in range(5):
        rows = planted.permissions(seed, 3_000)
        rows["refused"] = np.random.default_rng(seed).permutation(rows["refused"])
        run = embedder.train(rows, "refused", library=False, seed=seed, **small)
        assert not run.manifest.scores.beats_guessing
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(12, size=(3_000, 4)), columns=list("abcd"))
    run = embedder.train(
        rows.assign(y=rng.normal(size=3_000)), "y", categorical=list("abcd"), library=False, **small
    )
    assert run.manifest.combinations == () and corrections_sentence(run) == ""


def test_a_spike_has_a_range_of_its_own_and_the_rest_are_cut_evenly():
    values = np.r_[np.zeros(9000), np.full(500, 0.5), np.random.default_rng(0).uniform(-1, 1, 4000)]
    ranges = pd.Series(values).groupby(np.searchsorted(range_edges(values, 16), values, "right"))
    sizes = ranges.size()[ranges.nunique() > 1]
    assert sorted(ranges.first()[ranges.nunique() == 1]) == [0, 0.5]
    assert len(sizes) >= 10 and sizes.max() < 450
