"""A run and its report count the rows that were left out, whoever left them out."""

import pickle
from functools import partial

import pytest

import embedder
from embedder.base.progress import ignore_progress
from embedder.exports.report import report_html
from embedder.tables.reading import ReadOptions, read_batches, read_table
from embedder.training import table
from embedder.training.table import TrainingTable

GROUPS = (
    "".join(f"s{n % 4},i{row % 3},{n + row + 11}\n" for row in range(4))
    + f"Total for Secret {n},,{4 * n + 50}\n"
    + ",,\n" * (n % 10 == 0)
    for n in range(120)
)
EXPORT = f"Secret title\nshop,item,sales\n{''.join(GROUPS)}Source: Secret tills\n".encode()
NAMED = ", ".join(f'"Total for Secret {n}"' for n in range(5))
NOTES = {
    'Left out 1 line above the table, from "Secret title".',
    "Left out 12 empty rows.",
    f"Left out 120 total rows: {NAMED} and 115 more.",
    'Left out 1 footnote: "Source: Secret tills".',
}


@pytest.mark.parametrize("target", ["sales", None])
def test_the_run_names_them_and_its_report_only_counts_them(target):
    choices = {"categorical": ["shop", "item"], "where": "shop != s3"}
    run = embedder.train(EXPORT, target, **choices, **({"epochs": 1} if target else {}))
    assert {*NOTES, "The filter left out 120 rows."} <= set(run.notes)
    report = report_html(run)
    for count in ("1 line above the table.", "12 empty rows.", "120 total rows.", "120 rows."):
        assert f"eft out {count}" in report
    assert "Secret" not in report


def in_batches(export, folder, monkeypatch):
    monkeypatch.setattr(table, "read_batches", partial(read_batches, batch_rows=51))
    (path := folder / "export.csv").write_bytes(export)
    source = TrainingTable.on_disk(path, ReadOptions(), ignore_progress)
    # A job takes its rows to another process.
    notes = pickle.loads(pickle.dumps(source)).left_out_notes()
    return source.n_rows, {note.text for note in notes}


def test_the_counts_are_of_all_batches(tmp_path, monkeypatch):
    assert in_batches(EXPORT, tmp_path, monkeypatch) == (480, NOTES)


def test_the_counts_come_though_the_last_batch_is_empty(tmp_path, monkeypatch):
    export = b"shop,sales\n" + b"A,1\nB,2\n" * 30 + b",\n" * 400
    assert in_batches(export, tmp_path, monkeypatch) == (60, {"Left out 400 empty rows."})


def test_a_copy_does_not_count_a_few_rows_that_the_filter_left_out():
    source = TrainingTable.in_memory(read_table(b"shop,pay\nA,10\nB,20\nC,900\n"))
    (note,) = source.where("pay < 100").left_out_notes()
    assert note.text == "The filter left out 1 row."
    assert note.for_others == "The filter left out fewer than 5 rows."


def test_a_doubt_about_a_total_reaches_the_run_and_its_report():
    lines = [f"{region},{shop},{n + 2}" for n in range(20) for region, shop in ("Na", "Sb", "Nc")]
    text = "\n".join(["region,shop,sales", *lines, "S,Total,5"])
    run = embedder.train(read_table(text.encode()), None, library=False)
    assert any(note.startswith('Kept row 61 ("S Total")') for note in run.notes)
    assert "Some rows may be totals of others." in report_html(run)
