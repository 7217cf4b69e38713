"""What a user waits for, timed in Chromium against a real server."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, expect, sync_playwright

import embedder
from benchmarks.measuring import measure
from benchmarks.printing import print_header, print_row
from embedder import Run
from embedder.analysis.scene import build_scene
from embedder.figures.maps import map_figure
from embedder.library import Library
from embedder.run.map_state import MapState
from sample_data import stores
from tests.browser.driving import MAP, Server, labels, launch_chromium, press, settle

TAGGING_SECONDS = 5
# From the click or key in the page to the first frame with other labels or colours.
STOPWATCH = """([selector, event]) => {
    const drawn = () => {
        const plots = document.querySelectorAll(selector), layout = plots[0]?._fullLayout;
        return plots.length == 1 && layout && JSON.stringify(
            [layout.annotations.map(note => note.text), plots[0].data.at(-1).text,
             layout.coloraxis?.colorbar.title.text]);
    };
    const before = drawn();
    window.waited = null;
    const watch = clicked => requestAnimationFrame(() => {
        if (drawn() && drawn() != before) window.waited = (performance.now() - clicked) / 1000;
        else watch(clicked);
    });
    addEventListener(event, () => watch(performance.now()), {capture: true, once: true});
}"""


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def train_to_map(page: Page) -> None:
    press(page, "Train")
    press(page, "See the weekday map")
    expect(labels(page)).to_have_count(7)


def open_map(page: Page, address: str) -> None:
    page.goto(address)
    page.locator(f"{MAP} .main-svg").first.wait_for()
    settle(page)


def search(page: Page, label: str) -> float:
    box = page.get_by_role("textbox", name="Find a category")
    box.fill(label)
    return answer(page, "keydown", lambda: box.press("Enter"))


def colour(page: Page, name: str) -> float:
    page.get_by_role("combobox", name="Colour by").click()
    option = page.get_by_role("option", name=name, exact=True)
    option.wait_for()
    return answer(page, "pointerup", option.click)


def answer(page: Page, event: str, act: Callable[[], None]) -> float:
    page.evaluate(STOPWATCH, [MAP, event])
    act()
    seconds = page.wait_for_function("window.waited", timeout=30_000).json_value()
    settle(page)
    page.wait_for_timeout(1000)
    return float(seconds)


def draw_on_server(run: Run, state: MapState) -> None:
    map_figure(build_scene(run, state)).to_json()


def print_first_maps(page: Page, server: Server) -> None:
    for title in ("a new server", "a server that has trained before"):
        page.goto(server.url("data"))
        press(page, "Use bikes")
        page.wait_for_timeout(1000 * TAGGING_SECONDS)
        print_row(f"Bikes, Train to map, on {title}", f"{timed(partial(train_to_map, page)):.1f}")


def print_crowded_map(page: Page, server: Server, n: int) -> None:
    table = stores.generate(n_rows=20 * n, n_stores=n + n // 25).table
    run = embedder.train(table, "sales", preset="fast", library=False)
    Library(server.library).add(run)
    title = f"{len(run.column('store')):,} categories"
    for method in ("pca", "tsne"):
        address = server.url("maps", run=run.id, column="store", method=method)
        print_row(f"{title}: first {method} map", f"{timed(partial(open_map, page, address)):.1f}")
    searches = [search(page, name) for name in run.column("store").labels[:5]]
    print_row(f"{title}: light up a category's neighbours", f"{median(searches):.2f}")
    page.get_by_role("button", name="Style").click()
    colours = [colour(page, name) for name in ("row count", "mean sales") * 3]
    print_row(f"{title}: change the colouring", f"{median(colours):.2f}")
    states = [
        MapState(column="store", method="pca", focus=x) for x in run.column("store").labels[:5]
    ]
    work = [timed(partial(draw_on_server, run, state)) for state in states]
    print_row(
        f"{title}: the server's part, to work out and write the figure", f"{median(work):.2f}"
    )


def main() -> None:
    print_header("Wait", "Seconds")
    print_row("`embedder --help`", f"{measure('embedder', '--help').seconds:.1f}")
    expect.set_options(timeout=300_000)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(300_000)
        started, server = time.perf_counter(), Server(Path(folder)).start()
        try:
            page.goto(server.url())
            page.get_by_role("button", name="Use bikes").wait_for()
            print_row(
                "Starting the server, to the first page", f"{time.perf_counter() - started:.1f}"
            )
            print_first_maps(page, server)
            for n in (5_000, 50_000):
                print_crowded_map(page, server, n)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
