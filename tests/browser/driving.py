"""A real server, and what a user does to its pages."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

import psutil
from playwright import sync_api

from tests.ports import free_port

MAP = ".embedder-map"
PICTURE_CHOICES = ("Auto", "PCA", "t-SNE", "2D", "3D")
# In seconds: what the slowest step needs while another process keeps both cores busy.
PATIENCE = 60
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    # The sign-in provider's page asks another host for a style sheet.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE *localhost, EXCLUDE 127.0.0.1",
    "--enable-unsafe-swiftshader",
    # A profile's tabs then share one process, and with it the scripts that it has compiled.
    "--process-per-site",
    # Each new window would start a process for an address bar that nobody sees.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,"
    # This flag replaces Playwright's own, so the ones that matter are repeated.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,"
    "PaintHolding,OptimizationHints,NetworkTimeServiceQuerying",
]
# Streamlit marks a page as running only once the server has said so. Until then, the only sign
# that a click is under way is a message that has had no answer.
NOTE_MESSAGES = """
    window.messages = { sent: 0, received: 0 };
    window.WebSocket = class extends WebSocket {
        constructor(...options) {
            super(...options);
            this.addEventListener("message", () => (messages.received = performance.now()));
        }
        send(message) {
            messages.sent = performance.now();
            super.send(message);
        }
    };
"""
# Streamlit does not answer the timer of a fragment that has just gone, hence the three seconds.
SETTLED = """() => {
    const now = performance.now(), { sent, received } = messages;
    const isAnswered = received >= sent || now - sent > 3000;
    const isDrawn = document.querySelector("[data-test-script-state=notRunning]")
        && !document.querySelector("[data-stale=true]");
    const wasDrawn = window.wasDrawnAfter === received;
    window.wasDrawnAfter = isAnswered && isDrawn ? received : null;
    return wasDrawn && isAnswered && isDrawn && now - received > 40 && !(wasDrawnAfter = null);
}"""


def launch_chromium(playwright):
    names = ("chromium", "chromium-browser", "google-chrome")
    found = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    return playwright.chromium.launch(executable_path=found, args=CHROMIUM_FLAGS)


def launch_firefox(playwright):
    """The system's own Firefox, which is driven by WebDriver BiDi."""
    found = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
    return playwright.firefox.launch(channel="moz-firefox", executable_path=found)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.05)
    return result


class expect:
    """Playwright's `expect`, in short waits. Within a long one, it looks only twice a second."""

    def __init__(self, subject):
        self.assertions = sync_api.expect(subject)

    def __getattr__(self, name):
        def check(*expected, **options):
            assertion, deadline = getattr(self.assertions, name), time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                with suppress(AssertionError):
                    return assertion(*expected, **options, timeout=2000)
            return assertion(*expected, **options, timeout=2000)

        return check


class Server:
    def __init__(self, folder, *flags, host="127.0.0.1"):
        self.folder, self.flags, self.host = folder, flags, host
        self.library, self.temporary = folder / "library", folder / "temporary"
        self.temporary.mkdir(exist_ok=True)
        self.port = free_port()

    def start(self):
        command = [sys.executable, "-m", "embedder", "--no-browser", "--port", str(self.port)]
        places = {"EMBEDDER_HOME": str(self.library), "TMPDIR": str(self.temporary)}
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, "--host", self.host, *self.flags],
                cwd=self.folder,
                env=os.environ | places,
                stdout=log,
                stderr=log,
            )
        wait_until(self._answers)
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        with suppress(OSError), socket.create_connection((self.host, self.port)):
            return True
        return False

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    @property
    def log(self):
        return (self.folder / "server.log").read_text()

    @contextmanager
    def paused(self):
        """A busy server: it answers only when the block ends."""
        (process := psutil.Process(self.process.pid)).suspend()
        try:
            yield
        finally:
            process.resume()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def url(self, name="", **query):
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}/{name}?{urlencode(query)}".rstrip("?")


def settle(page):
    """Wait until the server has answered the last click, and its answer is drawn."""
    page.wait_for_function(SETTLED, polling=20)


@contextmanager
def held_back(page, address):
    """A slow line: the script at this address arrives only when the block ends."""
    waiting = []
    page.route(address, lambda route: waiting.append(route))
    yield
    assert waiting, f"The page never asked for {address}."
    for route in waiting:
        route.continue_()
    page.unroute(address)


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def press(page, name):
    expect(named := page.get_by_role("button", name=name, exact=True)).to_be_visible()
    named.click()


def button(page, words):
    return page.get_by_role("button", name=words)


def fill(page, label, text):
    box = page.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")


def upload(page, file):
    expect(chooser := page.locator("input[type=file]")).to_be_attached()
    settle(page)
    chooser.set_input_files(file)


def switch(page, name):
    """On Maps, the choices of method and axes are folded away."""
    radio, menu = page.get_by_role("radio", name=name, exact=True), picture_menu(page)
    expect(radio.or_(menu).first).to_be_visible()
    if radio.is_visible() or name not in PICTURE_CHOICES:
        radio.click()
        return
    with picture_choices(page):
        radio.click()


def picture_menu(page):
    return page.locator(".st-key-picture-options button").first


@contextmanager
def picture_choices(page):
    picture_menu(page).click()
    yield
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("stPopoverBody")).to_have_count(0)


def go(page, name):
    """By the sidebar, which folds away the pages that fewer people need."""
    sidebar = page.get_by_test_id("stSidebarNav")
    link, more = (
        sidebar.get_by_role("link", name=name),
        sidebar.get_by_text(re.compile(r"View \d+ more")),
    )
    expect(link.or_(more).first).to_be_visible()
    if not link.is_visible():
        more.click()
    link.click()
    page.wait_for_url(f"**/{name.lower()}*")
    settle(page)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    open_list(page, box)
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()


def open_list(page, box):
    """A list closes when the page scrolls, which the browser reports a frame after it happened."""
    settle(page)
    box.hover()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box.click()


def unfold(page, title):
    """Open an expander, and wait until its contents have stopped moving."""
    expander = page.locator("details").filter(has=page.get_by_text(title))
    expander.locator("summary").first.click()
    page.wait_for_function(
        "folded => folded.open && !folded.getAnimations().length && !folded.style.height",
        arg=expander.element_handle(),
    )


def labels(page, plot=MAP):
    return page.locator(f"{plot} .overlay .label")


def painted(page, expression, plot=MAP):
    """Something of what a map has on the screen, once it has caught up with every input."""
    script = f"""selector => {{
        const root = document.querySelector(selector);
        if (!root?.painted) return null;
        const {{ drawing, pixels }} = root.painted;
        const box = root.querySelector(".stage").getBoundingClientRect();
        return [{expression}];
    }}"""
    return page.wait_for_function(script, arg=plot).json_value()[0]


def points(page, plot=MAP):
    """Each shown point's label, with its place in the data and on the screen, and its look."""
    expression = """Object.fromEntries(drawing.arrangement.shown.map(code => [
        drawing.data.labels[code], {
            x: drawing.arrangement.axes[0][code], y: drawing.arrangement.axes[1][code],
            left: box.left + pixels.x[code], top: box.top + pixels.y[code],
            colour: drawing.styling.marks[drawing.styling.markOf[code]].colour,
        }]))"""
    return painted(page, expression, plot)


def lit(page, plot=MAP):
    return set(painted(page, "drawing.lit.map(code => drawing.data.labels[code])", plot))


def find(page, text):
    box = page.get_by_role("combobox", name="Find a category").first
    box.fill(text)
    box.press("Enter")


def click_point(page, label, plot=MAP):
    point = points(page, plot)[label]
    page.mouse.move(point["left"], point["top"], steps=3)
    expect(page.locator(f"{plot} .tip b")).to_contain_text(label)
    page.mouse.click(point["left"], point["top"])


def lasso(page, names):
    press(page, "Lasso")
    chosen = [point for label, point in points(page).items() if label in names]
    across, down = ([point[side] for point in chosen] for side in ("left", "top"))
    left, right, top, bottom = min(across) - 12, max(across) + 12, min(down) - 12, max(down) + 12
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom), (left, top)):
        page.mouse.move(*corner, steps=5)
    page.mouse.up()


def downloaded(page, trigger):
    expect(trigger).to_have_count(1)
    with page.expect_download() as download:
        trigger.click()
    return download.value


def wait_for_address(page, *names):
    """The address follows a moment behind the map."""
    wait_until(lambda: page.wait_for_timeout(1) or set(names) <= query(page).keys())
    settle(page)
