"""Runs that share no unit are compared by ranks, which a pivot table confirms."""

import io

import pandas as pd
import pytest

import embedder
from embedder.analysis.comparison import changes


@pytest.mark.parametrize(("target", "factor"), [("returns", 1), ("sales", 1000)])
def test_another_target_or_unit_gets_only_ranks(
    shops, shops_run, shops_run_file, small, command, tmp_path, target, factor
):
    amounts = factor * (shops["sales"] + 25 * (shops["store"] == "7"))
    frame = shops.drop(columns="sales").assign(**{target: amounts})
    other = embedder.train(frame, target, target_scale="linear", library=False, **small)
    result = changes(shops_run.column("store"), other.column("store"), "effect")
    table = result.table.set_index("category")
    assert table["how"][table["changed"]].to_dict() == {
        "7": "from rank 6 to rank 4",
        "8": "from rank 5 to rank 6",
        "NA": "from rank 4 to rank 5",
    }
    assert "only ranks are compared" in result.summary

    other.save(path := tmp_path / "other.embedder")
    printed = command("compare", shops_run_file, path, "store").stdout
    table = pd.read_csv(io.StringIO(printed), dtype={"category": str}, keep_default_na=False)
    table = table.replace("'=1+1", "=1+1").set_index("category")
    for name, values in (("rank_before", shops["sales"]), ("rank_after", amounts)):
        ranks = values.groupby(shops["store"]).mean().rank(ascending=False)
        assert table[name].to_dict() == ranks.to_dict()
    assert table["distance"]["7"] == 2

    assert f"From {path} ({other.name}) to {shops_run_file} (sales from shops.csv)." in (
        said := command("compare", path, shops_run_file, "store").stderr
    )
    assert f"{path} was trained later" in said
