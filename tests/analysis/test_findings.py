import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from embedder import EmbedderError, read_table
from embedder.analysis.differences import difference, pair
from embedder.analysis.groups import column_groups, find_groups
from embedder.analysis.lookups import read_lookup
from embedder.analysis.map_findings import described_groups
from embedder.analysis.verdicts import verdict
from tests.sentences import finding


def test_the_weekend_stands_apart(bikes_run):
    assert finding(bikes_run.column("weekday")).startswith(
        "Sat and Sun stand apart from Mon to Fri."
    )


def test_chance_gets_a_warning_and_no_finding(stores_run):
    lottery = stores_run.column("lottery")
    assert (
        verdict(lottery, "effect").text
        == "Lottery makes little or no difference to sales. Do not read this map."
    )
    assert (finding(lottery), described_groups(lottery, "effect")) == ("", [])


def test_the_planted_kinds_of_store_are_the_groups(stores_run, samples):
    column = stores_run.column("store")
    kinds = pd.read_csv(samples / "store-kinds.csv", index_col="store")["kind"]
    assert adjusted_rand_score(kinds[list(column.labels)], column_groups(column, "pattern")) > 0.9
    groups = described_groups(column, "pattern")
    assert sum("high sales when weekday is Sat or Sun" in own.description for own in groups) == 2


@pytest.mark.parametrize("shape", ["cloud", "line", "ring", "long tail"])
def test_no_groups_are_found_where_there_are_none(shape):
    for rng in map(np.random.default_rng, range(10)):
        angle, noise = rng.uniform(0, 2 * np.pi, 300), rng.normal(size=(300, 2))
        points = {
            "cloud": noise,
            "line": np.column_stack([angle, angle]),
            "ring": np.column_stack([np.cos(angle), np.sin(angle)]),
            "long tail": np.exp(noise) * [1, 0.1],
        }[shape]
        assert find_groups(points + 0.02 * noise).max() == -1


def test_saturday_differs_from_monday_by_hour(bikes_run):
    days = bikes_run.column("weekday")
    across = difference(pair(days, "Sat", "Mon")).across[0]
    assert across.breakdown.column == "hour"
    saturday, monday = (
        dict(zip(across.breakdown.levels, p, strict=True)) for p in across.predictions
    )
    assert monday["8"] > 2 * saturday["8"] and saturday["1"] > 2 * monday["1"]


def test_a_look_up_file_is_joined_by_label(shops_run):
    table = read_table(b"region;Store\nNorth;7\nSouth;007\nWest;99\n")
    assert read_lookup(shops_run.column("store"), table) == {
        "region": {"7": "North", "007": "South"}
    }
    with pytest.raises(EmbedderError, match="more than one value"):
        read_lookup(shops_run.column("store"), read_table(b"store,region\n7,North\n7,South\n"))


def test_groups_say_how_they_differ_also_where_that_is_slight(bikes_run, monkeypatch):
    monkeypatch.setattr("embedder.analysis.findings.LEAST_WEIGHT", float("inf"))
    lead, how = finding(bikes_run.column("weekday")).split(". ")[:2]
    assert lead == "Sat and Sun stand apart from Mon to Fri"
    assert how.startswith("Sat and Sun have relatively low bikers when hour is")
