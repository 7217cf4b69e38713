"""The rows that the reader left out of an upload are counted in the run that it trains."""

from embedder.training.table import TrainingTable
from tests.dashboard.acting import press, text, upload, visit, widget


def test_the_counts_reach_the_training_and_keep_brings_the_total_back(open_page, orders):
    rows = "".join(f"s{n % 3},i{n % 4},{n * 7 % 31}.5\n" for n in range(60))
    total = sum(n * 7 % 31 + 0.5 for n in range(60))
    page = upload(open_page("data"), f"shop,item,sales\n{rows}Total,,{total}\n".encode())
    assert "Left out 1 total row" in text(page)
    press(visit(page, "tag"), "Train")
    (note,) = TrainingTable.in_memory(orders[-1].table).left_out_notes()
    assert (len(orders[-1].table), note.for_others) == (60, "Left out 1 total row.")
    widget(visit(page, "data"), "read-totals").set_value("keep").run()
    press(visit(page, "tag"), "Train")
    assert len(orders[-1].table) == 61
