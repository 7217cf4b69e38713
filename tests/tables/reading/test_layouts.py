"""Tables in other layouts give a row for each case, or a question that names the way to it."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import embedder
from embedder import EmbedderError, read_table
from embedder.stats.neighbours import nearest
from embedder.tables.reading import ReadOptions, is_question, read_batches

RNG = np.random.default_rng
MONTHS = [f"2023-{month:02}" for month in range(1, 13)]
PRODUCTS = ["Pens", "Ink", "Pads", "Clips", "Tape", "Glue"]
OPTIONS = ["Books", "Food", "Garden", "Music", "Toys"]


def shops(names=MONTHS):
    """Every other shop sells in winter, and the rest in summer."""
    season = 75 * np.cos(2 * np.pi * np.arange(12) / 12)
    sales = 200 + np.outer([1, -1] * 10, season) + RNG(0).normal(0, 8, (20, 12))
    frame = pd.DataFrame(sales.round().astype(int), columns=names)
    frame.insert(0, "shop", [f"Shop {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"])
    return frame


def basket_lines():
    rng, errands = (
        RNG(0),
        (["tea", "milk", "scone", "jam", "bun"], ["pasta", "ragu", "pesto", "wine"]),
    )
    lines = [rng.permutation(errands[n % 2])[: rng.integers(2, 5)].tolist() for n in range(60)]
    return [["tea", "jam"], *lines]


def sales():
    pairs = pd.MultiIndex.from_product([["North", "South", "East", "West"], PRODUCTS])
    figures = np.repeat([100, 200, 300, 400], 6) + RNG(0).integers(-20, 20, 24)
    return (
        pd.Series(figures, pairs)
        .rename_axis(["Region", "Product"])
        .reset_index(name="Sum of Sales")
    )


def answers(mark=";"):
    rng = RNG(0)
    ticks = [rng.permutation(OPTIONS)[: rng.integers(1, 5)] for _ in range(300)]
    spend = [30 + 40 * ("Garden" in own) + rng.normal(0, 5) for own in ticks]
    return pd.DataFrame({"bought": list(map(mark.join, ticks)), "spend": np.round(spend, 2)})


def as_csv(frame):
    return frame.to_csv(index=False).encode()


def asked(table):
    return [
        (r.option, *r.values) for note in filter(is_question, table.notes) for r in note.remedies
    ]


@pytest.mark.parametrize(
    "form", ["%Y-%m", "%b %Y", "%b-%y", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y-%m-%d"]
)
def test_a_column_for_each_month_becomes_a_row_for_each(form):
    frame = shops(pd.to_datetime(MONTHS).strftime(form))
    assert ("layout", "wide") in asked(read_table(as_csv(frame)))
    table = read_table(as_csv(frame), layout="wide")
    assert (table.columns, asked(table)) == (["shop", "period", "value"], [])
    np.testing.assert_array_equal(table.numbers("value"), frame.iloc[:, 1:].to_numpy().ravel())
    np.testing.assert_array_equal(table.dates("period")[:12], pd.to_datetime(MONTHS))


def test_shops_are_mapped_by_their_seasons_and_the_run_remembers_the_layout(
    command, library, tmp_path
):
    (path := tmp_path / "shops.csv").write_bytes(as_csv(shops()))
    assert "--layout wide" in command("inspect", path).output
    assert "--layout wide" in command("train", path, "--no-target", exit_code=1).stderr
    run = embedder.train(path, "value", layout="wide")
    view = run.summary()["columns"]["shop"]["default_view"]
    near = nearest(run.vectors("shop", view).to_numpy(), 9)
    assert (near % 2 == np.arange(20)[:, None] % 2).all()
    assert len(run.predict(path)) == len(run.predict(read_table(path))) == 240
    assert len(run.predict(read_table(path, layout="wide").to_frame())) == 240
    again = command("train", path, "--like", run.id, "--epochs", 1).stdout.strip()
    assert json.loads(command("show", again, "--json").stdout)["rows"] == 240


@pytest.mark.parametrize("saved", ["ragged", "padded", "with ids", "counted", "numbers"])
def test_a_basket_on_each_line_gives_one_column_of_items(saved):
    lines = basket_lines()
    if saved == "numbers":
        lines = [[str(sum(map(ord, item))) for item in line] for line in lines]
    padded = [line + [""] * (4 - len(line)) for line in lines]
    written = {
        "padded": padded,
        "with ids": [[f"T{n}", *line] for n, line in enumerate(lines)],
        "counted": [
            ["Item(s)", "Item 1", "Item 2", "Item 3", "Item 4"],
            *([str(len(line)), *cells] for line, cells in zip(lines, padded, strict=True)),
        ],
    }.get(saved, lines)
    data = "".join(
        (" " if saved == "numbers" else ",").join(line) + "\n" for line in written
    ).encode()
    with pytest.raises(EmbedderError, match="layout='baskets'"):
        embedder.train(data, None, library=False)
    frame = read_table(data, layout="baskets").to_frame()
    assert frame.groupby("basket", sort=False)["item"].agg(list).tolist() == lines


def test_the_line_is_the_basket_from_the_command_line(command, library, tmp_path):
    (path := tmp_path / "baskets.csv").write_text(
        "".join(",".join(x) + "\n" for x in basket_lines())
    )
    run = command("train", path, "--layout", "baskets").stdout.strip()
    shown = json.loads(command("show", run, "--json").stdout)
    assert (shown["baskets"], shown["columns"]["item"]["categories"]) == (61, 9)


def test_a_pivot_table_is_filled_down_where_its_heading_proves_it():
    whole = sales()
    once = whole.assign(Region=whole["Region"].mask(whole["Region"].duplicated()))
    assert read_table(as_csv(once)).to_frame()["Region"].tolist() == whole["Region"].tolist()
    plain = as_csv(once.rename(columns={"Sum of Sales": "Sales"}))
    assert asked(table := read_table(plain)) == [("fill_down", "Region")]
    assert table.to_frame()["Region"].isna().sum() == 20
    batches = read_batches(plain, ReadOptions(fill_down="region"), batch_rows=5)
    assert [x for batch in batches for x in batch.to_frame()["Region"]] == whole["Region"].tolist()


def test_the_groups_of_a_compact_pivot_become_a_column():
    lines = ["Row Labels,Sum of Sales"]
    for region, rows in sales().groupby("Region", sort=False):
        lines += [f"{region},{rows['Sum of Sales'].sum()}"]
        lines += [f"{product},{figure}" for _, product, figure in rows.to_numpy()]
    data = "\n".join([*lines, f"Grand Total,{sales()['Sum of Sales'].sum()}\n"]).encode()
    table = read_table(data)
    assert table.columns == ["Group", "Item", "Sum of Sales"]
    assert table.to_frame().to_numpy().tolist() == sales().astype(str).to_numpy().tolist()
    assert read_table(data, layout="table").to_frame()["Row Labels"][:2].tolist() == [
        "North",
        "Pens",
    ]


@pytest.mark.parametrize("mark", [";", ", ", "|"])
def test_several_ticks_become_a_column_for_each_option(mark):
    frame = answers(mark)
    assert asked(read_table(as_csv(frame))) == [("split", "bought")]
    table = read_table(as_csv(frame), split="bought").to_frame()
    assert list(table) == [*(f"bought: {option}" for option in OPTIONS), "spend"]
    assert (table["bought: Garden"] == "yes").tolist() == frame["bought"].str.contains(
        "Garden"
    ).tolist()


def test_new_rows_get_the_options_of_the_run():
    run = embedder.train(answers(), "spend", split=["bought"], preset="fast", library=False)
    new = pd.DataFrame({"bought": ["garden;Books", "Food;Wine"]})
    np.testing.assert_allclose(run.predict(new)["prediction"], [70, 30], atol=5)


def test_places_with_commas_and_sparse_notes_draw_no_question():
    places = [
        f"{town}, {land}" for town in ("Ash", "Elm", "Oak", "Yew") for land in ("Kent", "Fife")
    ]
    frame = pd.DataFrame({"note": ["late", *[None] * 23], "place": places * 3, "x": range(24)})
    assert asked(read_table(as_csv(frame))) == []


def test_counts_of_pairs_are_cases_and_a_surveys_weights_are_not():
    usual = {"dent": [90, 5, 5, 10], "crack": [5, 90, 10, 5], "stain": [5, 5, 5, 95]}
    kinds = ["dent", "dent", "crack", "crack", "stain"]
    rows = [
        (f"Line{n}", defect, count + n)
        for n, kind in enumerate(kinds, 1)
        for defect, count in zip(["dent", "crack", "chip", "stain"], usual[kind], strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["line", "defect", "count"])
    run = embedder.train(frame, None, library=False)
    assert (
        run.manifest.roles.weight == "count"
        and run.summary()["columns"]["line"]["signal"] == "strong"
    )
    assert nearest(run.vectors("line").to_numpy(), 1)[:4, 0].tolist() == [1, 0, 3, 2]
    survey = pd.read_csv(io.BytesIO(as_csv(frame.rename(columns={"count": "sampling weight"}))))
    weighted = embedder.train(survey, None, library=False)
    assert weighted.manifest.roles.weight == "sampling weight"
    assert weighted.summary()["columns"]["line"]["signal"] == "none"


@pytest.mark.parametrize("name", ["Total", "Grand Total", "2023 total", "Gesamt", "合計"])
def test_a_total_of_the_periods_is_no_column_of_the_long_table(name):
    data = f"shop,Total area,Jan,Feb,Mar,{name}\nA,80,1,2,4,7\nB,95,3,5,9,17\n"
    table = read_table(data.encode(), layout="wide")
    assert table.columns == ["shop", "Total area", "period", "value"] and len(table) == 6
    assert any(note.startswith("Left out") and name in note for note in table.notes)
