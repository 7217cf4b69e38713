"""The wait for 8 segments of 5,000 categories, beside the wait for their PCA map.

In Chromium, from the input to the painted map with its profiles. Each repeat has a server of its
own, so that nothing is remembered, and another page is opened first, so that no one pays for the
start. Then the same from the command line.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

import embedder
from benchmarks.measuring import measure
from benchmarks.printing import print_header, print_row
from embedder.library import Library
from sample_data import stores
from tests.browser.driving import PATIENCE, Server, launch_chromium, painted, settle

N_CATEGORIES, N_SEGMENTS, N_REPEATS = 5_000, 8, 3


def timed(page: Any, act: Callable[[], object]) -> float:
    started = time.perf_counter()
    act()
    painted(page, "true")
    settle(page)
    return time.perf_counter() - started


def in_browser(browser: Any, run: "embedder.Run") -> list[float]:
    with tempfile.TemporaryDirectory() as folder, browser.new_context() as context:
        server, page = Server(Path(folder)), context.new_page()
        Library(server.library).add(run)
        server.start()
        try:
            small = server.url("maps", run=run.id, column="month", method="pca")
            timed(page, lambda: page.goto(small))
            page.goto(server.url("model", run=run.id))
            page.locator(".js-plotly-plot").first.wait_for()
            box = page.get_by_role("spinbutton", name="Segments", exact=True)
            keys = page.locator(".embedder-map .legend .key")

            def ask_for(count: int) -> None:
                box.fill(str(count))
                box.press("Enter")
                expect(keys).to_have_count(count)

            large = server.url("maps", run=run.id, column="store", method="pca")
            the_map = timed(page, lambda: page.goto(large))
            opening = timed(page, lambda: page.goto(server.url("segments", run=run.id)))
            # The page may have opened on the very number that is to be timed.
            timed(page, lambda: ask_for(2))
            return [the_map, opening, timed(page, lambda: ask_for(N_SEGMENTS))]
        finally:
            server.stop()


def on_command_line(path: Path) -> list[float]:
    commands = (["map", "--method", "pca"], ["segments", "--count", str(N_SEGMENTS)])
    return [measure("embedder", name, path, "store", *more).seconds for name, *more in commands]


def train() -> "embedder.Run":
    table = stores.generate(n_rows=200_000, n_stores=N_CATEGORIES).table
    inputs = ["store", "weekday", "month", "promotion"]
    return embedder.train(table, "sales", categorical=inputs, preset="fast", library=False)


def main() -> None:
    run = train()
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        run.save(path := Path(folder) / "stores.embedder")
        browser = launch_chromium(playwright)
        repeats = [[*in_browser(browser, run), *on_command_line(path)] for _ in range(N_REPEATS)]
    the_map, opening, recut, map_command, command = map(
        statistics.median, zip(*repeats, strict=True)
    )
    print_header(f"{len(run.column('store')):,} categories", "Seconds", "Their PCA map", "Ratio")
    for title, ours, theirs in (
        (f"Asking the open page for {N_SEGMENTS} segments", recut, the_map),
        ("Opening Segments, with its own map and curve", opening, the_map),
        (f"`embedder segments --count {N_SEGMENTS}`", command, map_command),
    ):
        print_row(title, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main()
