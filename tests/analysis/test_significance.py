"""What is planted is told, with figures that a pivot table has too. Nothing else is."""

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import planted, stories
from embedder.analysis.claim_text import evidence_table
from embedder.analysis.comparison import changes
from embedder.analysis.differences import compared, pair, silence
from embedder.analysis.findings import findings
from embedder.analysis.verdicts import verdict
from sample_data import stores


def train(frame, target, **options):
    return embedder.train(frame, target, **{"preset": "fast", "library": False} | options)


@pytest.fixture(scope="module")
def kinds(samples):
    return pd.read_csv(samples / "store-kinds.csv", index_col="store")["kind"]


@pytest.mark.parametrize("kind", planted.MAIN_EFFECT_KINDS)
def test_main_effects_alone_get_no_story(kind):
    run = stories.main_effects_run(kind, 0, preset="fast")
    assert stories.interactions(run) == set()
    signals = {
        name: column["signal"] != "none" for name, column in run.summary()["columns"].items()
    }
    assert signals == {"shop": True, "weekday": True, "offer": True, "lottery": False}


def test_the_planted_interactions_are_told_and_no_other(stores_run):
    told = stories.interactions(stores_run)
    assert told == {frozenset(("store", other)) for other in ("weekday", "promotion")}


def test_like_stores_get_no_story_and_most_unlike_ones_do(stores_run, kinds):
    assert stories.pairs_with_a_story(stores_run, kinds, alike=True) <= 5
    assert stories.pairs_with_a_story(stores_run, kinds, alike=False) >= 60


def test_silence_says_what_could_have_been_missed(stores_run, kinds):
    column = stores_run.column("store")
    sizes = pd.Series(column.counts, column.labels)[kinds == "office"].sort_values()
    large, small = pair(column, *sizes.index[-2:]), pair(column, *sizes[sizes > 40].index[:2])
    assert silence(large, compared(large, "A", "B")) == "These two differ in level only."
    assert "% could have been missed" in silence(small, compared(small, "A", "B"))


def test_a_responses_evidence_is_a_pivot_table(bikes_run, samples):
    claim = findings(bikes_run.column("weekday"))[0].claim
    bikes = pd.read_csv(samples / "bikes.csv")
    hours = [int(claim.breakdown.levels[at]) for at in claim.levels]
    keys = [~bikes["weekday"].isin(["Sat", "Sun"]), ~bikes["hour"].isin(hours)]
    pivot = bikes.groupby(keys)["bikers"].agg(["size", "mean"])
    assert (claim.across, [figure.rows for figure in claim.actual]) == ("hour", list(pivot["size"]))
    assert [figure.value for figure in claim.actual] == pytest.approx(list(pivot["mean"]))
    assert claim.estimate == pytest.approx(pivot["mean"] @ np.array([1, -1, -1, 1]))
    assert list(evidence_table(claim)["weekday"]) == ["Sat and Sun"] * 2 + ["Mon to Fri"] * 2


def test_claims_from_half_of_the_rows_hold_on_the_other_half(samples):
    one, other = planted.halves(pd.read_csv(samples / "bikes.csv"), 0)
    kept = [holds for _, holds in stories.directions_kept(train(one, "bikers"), other)]
    assert len(kept) >= 10
    assert np.mean(kept) >= 0.95


def test_every_finding_is_a_claim(bikes_run):
    for column in bikes_run.summary()["columns"].values():
        assert [claim["text"] for claim in column["claims"]][: len(column["findings"])] == column[
            "findings"
        ]
        assert all(c["low"] <= c["estimate"] <= c["high"] and c["rows"] for c in column["claims"])


def test_a_slight_effect_matters_a_ruled_out_one_adds_little_and_few_rows_cannot_tell():
    frame = planted.main_effects("skewed", n_rows=30_000)
    frame["slight"] = np.random.default_rng(1).choice(["a", "b"], len(frame))
    frame["y"] *= np.where(frame["slight"] == "a", 1.03, 1)
    many, few = (train(rows, "y").summary()["columns"] for rows in (frame, frame[:150]))
    assert [many[name]["verdict"] for name in ("slight", "lottery")] == ["matters", "adds little"]
    assert few["lottery"]["verdict"] == "cannot tell"


def test_a_network_that_stopped_too_soon_says_so(samples):
    run = train(samples / "stores.csv", "sales", epochs=1, batch_size=8192)
    assert "this map misses most of that" in verdict(run.column("store"), "effect").text


def test_compare_finds_a_change_in_half_of_the_stores():
    made = stores.generate()
    runs = [train(made.table, "sales", where=f"promotion = {own}") for own in ("no", "yes")]
    table = changes(*(run.column("store") for run in runs), "effect").table.query("changed")
    found = made.kinds.set_index("store")["kind"][table["category"]]
    assert found.isin(["commuter", "outlet"]).sum() >= 100
    assert found.isin(["office", "leisure"]).sum() <= 2
    sizes = table["how"].str.extract(r"^up (\d+)%$")[0].astype(float)
    assert sizes.median() == pytest.approx(100 * np.expm1(0.4), abs=5)


def test_names_say_their_class_and_bands_their_range(multiclass_run, stores_run):
    column = max(multiclass_run.columns, key=lambda name: multiclass_run.column(name).importance)
    for label in multiclass_run.manifest.encoder.target.class_labels:
        names = multiclass_run.segments(column, 2, "actual", class_=label)["name"]
        assert all(name.endswith(label) for name in names)
    bands = stores_run.segments("store", 3, "actual")
    means = stores_run.profile("store")["actual"].groupby(bands["name"]).agg(["min", "max"])
    assert list(means.index) == [f"{low:,.0f} to {high:,.0f}" for low, high in means.to_numpy()]
