"""The seconds that a user waits in the dashboard, on the casebook's tables, in Chromium.

Each table gets a new server. A wait lasts from the click until the answer is drawn. The clicks on
Maps open each view and each panel of the first map, and then up to `N_COLUMNS` other maps.
"""

import re
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.casebook import CHOICES, tables_at_hand
from benchmarks.printing import print_header, print_row
from tests.browser import driving

JOBS = ("Read", "Roles", "Train", "First screen", "First map", "Segments", "Report", "Predict")
N_COLUMNS = 8


class Stopwatch:
    """Notes how long each step takes on one page."""

    def __init__(self, page: Page) -> None:
        self.page, self.seconds = page, dict[str, float]()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        driving.settle(self.page)
        started = time.perf_counter()
        yield
        driving.settle(self.page)
        self.seconds[name] = time.perf_counter() - started


def time_jobs(page: Page, name: str, path: Path) -> dict[str, float]:
    watch, target = Stopwatch(page), CHOICES[name]["target"]
    with watch.step("Read"):
        driving.upload(page, path)
        driving.button(page, "Next: tag the columns").wait_for()
    with watch.step("Roles"):
        driving.press(page, "Next: tag the columns")
        page.get_by_text("Columns that name people").wait_for()
        if target is None:
            page.get_by_text("No target", exact=True).click()
        elif page.get_by_role("combobox", name="Target").input_value() != target:
            driving.choose(page, "Target", target)
    with watch.step("Train"):
        driving.press(page, "Train")
        page.get_by_role("button", name=re.compile("^See ")).first.wait_for()
    for job, title in (("First screen", "Overview"), ("First map", "Maps")):
        with watch.step(job):
            driving.go(page, title)
            driving.painted(page, "true")
    with watch.step("Segments"):
        driving.go(page, "Segments")
    with watch.step("Report"):
        driving.go(page, "Share")
        driving.downloaded(page, driving.button(page, "Download the report")).path()
    driving.go(page, "Predict" if target else "Maps")
    if target:
        with watch.step("Predict"):
            driving.upload(page, path)
            driving.button(page, "Download").first.wait_for()
    return watch.seconds


def time_clicks(page: Page) -> dict[str, float]:
    watch = Stopwatch(page)
    driving.go(page, "Maps")
    for role in ("tab", "radio"):
        for control in page.get_by_role(role).all()[::-1]:
            if control.is_visible():
                with watch.step(control.inner_text()):
                    control.click()
    box = page.get_by_role("combobox", name="Column", exact=True)
    driving.open_list(page, box)
    columns = page.get_by_role("option").all_inner_texts()[1 : N_COLUMNS + 1]
    page.keyboard.press("Escape")
    for column in columns:
        driving.open_list(page, box)
        box.fill(column)
        with watch.step(f"the map of {column}"):
            page.get_by_role("option", name=column, exact=True).click()
    return watch.seconds


def main(names: list[str]) -> None:
    tables = tables_at_hand()
    print_header("Table", *JOBS, "Median click", "Slowest click")
    with sync_playwright() as playwright:
        browser = driving.launch_chromium(playwright)
        for name in names or tables:
            with tempfile.TemporaryDirectory() as folder, browser.new_context() as profile:
                profile.set_default_timeout(180_000)
                profile.add_init_script(driving.NOTE_MESSAGES)
                server, page = driving.Server(Path(folder)).start(), profile.new_page()
                try:
                    page.goto(server.url())
                    jobs, clicks = time_jobs(page, name, tables[name]), time_clicks(page)
                finally:
                    server.stop()
            slowest = max(clicks, key=clicks.__getitem__)
            print_row(
                name,
                *(f"{jobs[job]:.1f}" if job in jobs else "" for job in JOBS),
                f"{np.median(list(clicks.values())):.2f}",
                f"{clicks[slowest]:.2f}, {slowest}",
            )


if __name__ == "__main__":
    main(sys.argv[1:])
