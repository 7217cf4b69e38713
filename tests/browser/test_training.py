import psutil

from embedder.runs.library import Library
from tests.browser.driving import (
    MAP,
    choose,
    expect,
    labels,
    press,
    settle,
    switch,
    upload,
    wait_until,
)

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def tag(page, server, path):
    page.goto(server.url())
    upload(page, path)
    press(page, "Next: tag the columns")


def train_diamonds(page, server):
    page.goto(server.url())
    press(page, "Use diamonds")
    press(page, "Train")


def test_from_an_uploaded_file_to_the_weekday_map(page, server, samples):
    tag(page, server, samples / "bikes.csv")
    for part in ("casual", "registered"):
        press(page, f"Use {part} as an input")
        expect(page.get_by_text(f"{part} is left out")).to_be_hidden()
        settle(page)
    expect(page.get_by_text('give the target "bikers" away')).to_be_visible()
    press(page, "Leave out casual and registered")
    expect(page.get_by_text('give the target "bikers" away')).to_be_hidden()
    settle(page)
    press(page, "Train")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Always guessing the middle value is off by 10")).to_be_visible()
    press(page, "See the hour map")
    expect(labels(page).first).to_be_attached()
    choose(page, "Column", "weekday")
    for method in ("t-SNE", "PCA"):
        settle(page)
        switch(page, method)
        expect(page.locator(f"{MAP} .caption")).to_contain_text(f"This {method} picture")
        expect(page.locator(MAP)).to_have_count(1)
        expect(labels(page)).to_have_count(7)
        assert sorted(labels(page).all_text_contents()) == sorted(DAYS)


def test_three_clicks_reach_the_weekday_map(page, server):
    page.goto(server.url())
    for name in ("Use bikes", "Train", "See the weekday map"):
        press(page, name)
    expect(page.get_by_text("Sat and Sun stand apart from Mon to Fri.")).to_be_visible()
    expect(labels(page)).to_have_count(7)


def test_a_visitor_never_sees_anothers_table(visitor, server, shops_csv):
    mine, theirs = visitor(), visitor()
    tag(mine, server, shops_csv)
    expect(mine.get_by_text("shops.csv, 600 rows")).to_be_visible()
    theirs.goto(mine.url)
    expect(theirs.get_by_text("There is no table yet")).to_be_visible()


def test_a_killed_training_can_be_tried_again_while_another_waits(visitor, server):
    first, second = visitor(), visitor()
    second.goto(server.url())
    press(second, "Use diamonds")
    train_diamonds(first, server)
    expect(first.get_by_role("button", name="Cancel")).to_be_visible()
    (worker,) = wait_until(server.children)
    worker.suspend()
    press(second, "Train")
    expect(second.get_by_text("You are number 1 in the queue.")).to_be_visible()
    press(second, "Cancel")
    expect(second.get_by_text("Cancelled. Your table and tags are kept.")).to_be_visible()
    worker.kill()
    expect(first.get_by_text("The training process ended unexpectedly")).to_be_visible()
    press(first, "Try again")
    expect(first.get_by_text("Training, epoch")).to_be_visible()
    press(first, "Cancel")
    expect(first.get_by_text("Cancelled.")).to_be_visible()


def test_stopping_the_server_in_mid_training_leaves_nothing_behind(page, own_server, bikes_run):
    train_diamonds(page, own_server)
    expect(page.get_by_text("Training, epoch")).to_be_visible()
    expect(page.locator(".legendtext")).to_have_text(["training rows", "held-out rows"])
    children = own_server.children()
    own_server.stop()
    assert children and not psutil.wait_procs(children, timeout=20)[1]
    assert {p.name for p in own_server.library.iterdir()} - {".lock"} == {
        f"{bikes_run.id}.embedder"
    }
    assert Library(own_server.library).load(bikes_run.id).metrics == bikes_run.metrics
    assert not [path for path in own_server.temporary.rglob("*") if path.is_file()]
    assert "Traceback" not in own_server.log
