"""A real server, and what a user does to its pages."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import psutil
from playwright.sync_api import expect

MAP = ".st-key-map .js-plotly-plot"
PATIENCE = 120


def launch_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    return playwright.chromium.launch(
        executable_path=found, args=[*quiet, "--enable-unsafe-swiftshader"]
    )


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.1)
    return result


class Server:
    def __init__(self, folder, *flags):
        self.folder, self.flags = folder, flags
        self.library, self.temporary = folder / "library", folder / "temporary"
        self.temporary.mkdir(exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def start(self):
        command = [sys.executable, "-m", "embedder", "--no-browser", "--port", str(self.port)]
        places = {"EMBEDDER_HOME": str(self.library), "TMPDIR": str(self.temporary)}
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, *self.flags],
                cwd=self.folder,
                env=os.environ | places,
                stdout=log,
                stderr=log,
            )
        wait_until(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def url(self, name="", **query):
        return f"http://127.0.0.1:{self.port}/{name}?{urlencode(query)}".rstrip("?")


def settle(page):
    """Wait until the page's script has run to its end."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.locator("[data-stale=true]")).to_have_count(0)


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def switch(page, name):
    page.get_by_role("radio", name=name, exact=True).click()


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()


def labels(page, plot=MAP):
    return page.locator(f"{plot} .textpoint text")


def points(page, plot=MAP):
    """Each point's label, with its place in the data and on the screen, and its opacity."""
    found = page.wait_for_function(
        """selector => {
            const [plot, replacement] = document.querySelectorAll(selector);
            if (!plot?._fullLayout || replacement) return null;
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            const text = html => new DOMParser().parseFromString(html, "text/html")
                .querySelector("b").textContent;
            return Object.fromEntries(plot._fullData.filter(trace => trace.customdata).flatMap(
                trace => trace.hovertext.map((html, at) => [text(html), {
                    x: trace.x[at], y: trace.y[at], opacity: trace.marker.opacity,
                    left: box.left + xaxis._offset + xaxis.l2p(trace.x[at]),
                    top: box.top + yaxis._offset + yaxis.l2p(trace.y[at]),
                }])));
        }""",
        arg=plot,
    )
    return found.json_value()


def lit(page, plot=MAP):
    return {label for label, point in points(page, plot).items() if point["opacity"] > 0.5}


def click_point(page, label, plot=MAP):
    point = points(page, plot)[label]
    page.mouse.move(point["left"], point["top"], steps=3)
    expect(page.locator(f"{plot} .hovertext")).to_contain_text(label)
    page.mouse.click(point["left"], point["top"])


def lasso(page, names):
    page.locator(f"{MAP} [data-title='Lasso Select']").click()
    chosen = [point for label, point in points(page).items() if label in names]
    across, down = ([point[side] for point in chosen] for side in ("left", "top"))
    left, right, top, bottom = min(across) - 12, max(across) + 12, min(down) - 12, max(down) + 12
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom), (left, top)):
        page.mouse.move(*corner, steps=5)
    page.mouse.up()
