"""How soon a map answers, and how soon a first t-SNE is done, beside the first release.

The release is taken from git. It trains the runs, and both versions then serve the same files to
the same Chromium. A time runs from the input event to the frame after the one that shows it.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from unittest.mock import patch

import click
from playwright.sync_api import Page, expect, sync_playwright

import embedder
from benchmarks.printing import print_header, print_row
from benchmarks.release import released_code
from tests.browser.driving import Server, launch_chromium, settle

ROOT = Path(__file__).parent.parent
N_TRIALS = 5
TRAIN = """
import sys, embedder
from sample_data import stores
n = int(sys.argv[1])
table = stores.generate(n_rows=20 * n, n_stores=n + n // 25).table
embedder.train(table, "sales", preset="fast", library=False).save(sys.argv[2])
"""
ADD = """
import sys, embedder
from embedder.library import Library
Library().add(embedder.load(sys.argv[1]))
"""
TSNE = """
import json, sys, time, embedder
from importlib import import_module
project = import_module(sys.argv[1]).project
column = embedder.load(sys.argv[2]).column("store")
project(column, "effect", "pca")
started = time.perf_counter()
picture = project(column, "effect", "tsne")
print(json.dumps([time.perf_counter() - started, picture.kept, picture.agreement]))
"""
# `drawn` gives what is on the screen as text, or nothing while it is being drawn.
STOPWATCH = """event => {
    const drawn = %s, before = drawn();
    window.waited = null;
    const watch = start => requestAnimationFrame(() => {
        if (!drawn() || drawn() == before) return watch(start);
        requestAnimationFrame(() => window.waited = performance.now() - start);
    });
    addEventListener(event, input => watch(input.timeStamp), {capture: true, once: true});
}"""
PLOT = ".js-plotly-plot"
# Where on the screen the point farthest to the left or right is. Both versions draw with Plotly.
END_POINT = """(plot, sign) => {
    const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
    const all = plot._fullData.flatMap(trace => Array.from(trace.x, (x, at) => [x, trace.y[at]]));
    const [x, y] = all.reduce((one, other) => sign * other[0] > sign * one[0] ? other : one);
    return [box.left + xaxis._offset + xaxis.l2p(x), box.top + yaxis._offset + yaxis.l2p(y)];
}"""


class Current:
    """What a user does to this version's map."""

    drawn = """() => {
        const shown = document.querySelector(".embedder-map").painted?.drawing;
        return shown && JSON.stringify([shown.state.focus, shown.styling.title]);
    }"""

    def __init__(self, page: Page) -> None:
        self.page = page

    def answer(self, event: str, act: Callable[[], object]) -> float:
        self.page.evaluate(STOPWATCH % self.drawn, event)
        act()
        milliseconds = self.page.wait_for_function("window.waited", polling=200).json_value()
        self.page.wait_for_timeout(500)
        settle(self.page)
        return float(milliseconds)

    def search(self, label: str) -> float:
        box = self.page.get_by_label("Find a category", exact=True)
        box.fill(label)
        return self.answer("keydown", lambda: box.press("Enter"))

    def click(self, sign: int) -> float:
        self.page.mouse.move(*self.page.locator(PLOT).evaluate(END_POINT, sign), steps=3)
        self.page.wait_for_timeout(500)
        self.page.mouse.down()
        return self.answer("pointerup", self.page.mouse.up)

    def recolour(self, title: str) -> float:
        box = self.page.get_by_label("Colour by")
        return self.answer("change", lambda: box.select_option(label=title))


class Released(Current):
    drawn = """() => {
        const layout = document.querySelector(".js-plotly-plot")._fullLayout;
        return JSON.stringify(
            [layout.annotations.map(note => note.text), layout.coloraxis?.colorbar.title.text]);
    }"""

    def recolour(self, title: str) -> float:
        box = self.page.get_by_role("combobox", name="Colour by")
        if not box.is_visible():
            self.page.get_by_role("button", name="Style").click()
        box.click()
        option = self.page.get_by_role("option", name=title, exact=True)
        option.wait_for()
        return self.answer("pointerup", option.click)


def python(code: Path, program: str, *arguments: object) -> str:
    command = [sys.executable, "-c", program, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(code)}
    return subprocess.check_output(command, cwd=code, env=environment, text=True)


def run_file(released: Path, n_categories: int) -> Path:
    path = ROOT / "benchmarks" / "data" / f"stores-{n_categories}.embedder"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        python(released, TRAIN, n_categories, path)
    return path


def time_map(code: Path, user: type[Current], path: Path) -> dict[str, float]:
    run = embedder.load(path)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder))
        with patch.dict(os.environ, PYTHONPATH=str(code), EMBEDDER_HOME=str(server.library)):
            python(code, ADD, path)
            server.start()
        try:
            page = launch_chromium(playwright).new_page(viewport={"width": 1366, "height": 768})
            page.set_default_timeout(120_000)
            page.goto(server.url("maps", run=run.id, column="store", method="pca"))
            page.locator(f"{PLOT} canvas").first.wait_for(state="attached")
            settle(page)
            acts = user(page)
            times = {
                "search": [acts.search(label) for label in run.column("store").labels[:N_TRIALS]],
                "click": [acts.click((-1) ** trial) for trial in range(N_TRIALS)],
                "recolour": [
                    acts.recolour(("row count", "mean sales")[trial % 2])
                    for trial in range(N_TRIALS)
                ],
            }
        finally:
            server.stop()
    return {name: median(found) for name, found in times.items()}


def print_maps(released: Path, sizes: tuple[int, ...]) -> None:
    print_header("Categories", "Action", "Release, ms", "Now, ms", "Times as fast")
    for size in sizes:
        path = run_file(released, size)
        before, now = time_map(released, Released, path), time_map(ROOT, Current, path)
        n_categories = f"{len(embedder.load(path).column('store')):,}"
        for name in now:
            ratio = before[name] / now[name]
            print_row(
                n_categories, name, f"{before[name]:,.0f}", f"{now[name]:.0f}", f"{ratio:.1f}"
            )


def print_tsne(released: Path) -> None:
    """Each in a new process, so that the time takes in loading the libraries."""
    path = run_file(released, 5_000)

    def row(title: str, code: Path, module: str) -> None:
        seconds, kept, agreement = json.loads(python(code, TSNE, module, path))
        print_row(title, f"{seconds:.1f}", f"{kept:.3f}", f"{agreement:.3f}")

    print_header("First t-SNE", "Seconds", "Neighbours kept", "Agreement of distances")
    row("Release", released, "embedder.analysis.projection")
    row("Now", ROOT, "embedder.maps.projection")
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            row("Now, with one core busy", ROOT, "embedder.maps.projection")
        finally:
            busy.kill()


@click.command()
@click.option("--categories", "sizes", type=int, multiple=True, default=(5_000, 50_000))
@click.option("--only", type=click.Choice(["maps", "tsne"]))
def main(sizes: tuple[int, ...], only: str | None) -> None:
    expect.set_options(timeout=120_000)
    with released_code() as released:
        if only != "tsne":
            print_maps(released, sizes)
        if only != "maps":
            print_tsne(released)


if __name__ == "__main__":
    main()
