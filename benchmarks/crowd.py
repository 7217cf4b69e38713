"""A server under load: twenty visitors while one trains, and a library of 5,000 runs.

The visitors speak Streamlit's protocol themselves. Twenty browsers would leave the server no core.
"""

import random
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import psutil
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

import embedder
from benchmarks.measuring import GB, resident_gb
from benchmarks.printing import print_header, print_row
from embedder.library import Library
from embedder.run import VIEWS, file
from embedder.run.annotations import Annotations
from embedder.samples import SAMPLES
from tests.browser.driving import PATIENCE, Server

N_VISITORS = 20
CROWD_SECONDS = 45
# Between two requests a visitor looks at the map, which the browser alone handles.
LOOKING_SECONDS = (3, 9)
BUDGET_MB = 3_000
LIBRARY_SIZES = (50, 5_000)
# A verdict can be red too, and is no error.
ERROR_ICONS = (":material/error:", ":material/link_off:")

Visit = tuple[str, dict[str, str]]


class Tab:
    def __init__(self, server: Server) -> None:
        address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
        self.socket = connect(address, max_size=None, compression=None, proxy=None)
        self.buttons: dict[str, str] = {}
        self.errors: list[str] = []

    def open(self, page: str, query: dict[str, str] | None = None, press: str = "") -> float:
        """Seconds until the last of the page has arrived."""
        message, started = BackMsg(), time.perf_counter()
        message.rerun_script.page_name = page
        message.rerun_script.query_string = urlencode(query or {})
        if press:
            widgets = message.rerun_script.widget_states.widgets
            widgets.add(id=self.buttons[press], trigger_value=True)
        self.socket.send(message.SerializeToString())
        self.buttons = {}
        while True:
            answer = ForwardMsg.FromString(self.socket.recv(PATIENCE, decode=False))
            self._read(answer.delta.new_element)
            is_end = answer.HasField("script_finished")
            if is_end and answer.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
                return time.perf_counter() - started

    def _read(self, element: Any) -> None:
        if element.HasField("button"):
            self.buttons[element.button.label] = element.button.id
        elif element.HasField("exception") or element.alert.icon in ERROR_ICONS:
            self.errors.append(str(element))

    def close(self) -> None:
        self.socket.close()


@contextmanager
def serving(folder: Path) -> Iterator[Server]:
    server = Server(folder, f"--memory={BUDGET_MB}").start()
    try:
        yield server
    finally:
        server.stop()


def tour(run: embedder.Run) -> list[Visit]:
    maps = [("maps", {"column": name, "view": view}) for name in run.columns for view in VIEWS]
    others: list[Visit] = [(page, {}) for page in ("overview", "model", "share", "library")]
    return [(page, query | {"run": run.id}) for page, query in maps + others]


def explore(server: Server, visits: list[Visit], seed: int) -> tuple[list[float], list[str]]:
    chance, end, seconds = random.Random(seed), time.monotonic() + CROWD_SECONDS, []
    with closing(Tab(server)) as tab:
        time.sleep(chance.uniform(0, max(LOOKING_SECONDS)))
        while time.monotonic() < end:
            seconds.append(tab.open(*chance.choice(visits)))
            time.sleep(chance.uniform(*LOOKING_SECONDS))
    return seconds, tab.errors


def keep_training(tab: Tab, enough: threading.Event) -> None:
    while not enough.is_set():
        tab.open("tag")
        tab.open("tag", press="Train")
        assert "Cancel" in tab.buttons, "Training did not start."
        while "Cancel" in tab.buttons and not enough.wait(1):
            tab.open("train")


def crowd(run: embedder.Run, folder: Path) -> None:
    visits, enough, peak_gb = tour(run), threading.Event(), 0.0
    with serving(folder) as server, closing(Tab(server)) as tab:
        Library(server.library).add(run)
        alone = [tab.open(*visit) for visit in visits * 6][len(visits) :]
        tab.open("data")
        tab.open("data", press="Use diamonds")
        with ThreadPoolExecutor(N_VISITORS + 1) as pool:
            training = pool.submit(keep_training, tab, enough)
            visitors = [pool.submit(explore, server, visits, seed) for seed in range(N_VISITORS)]
            while not all(visitor.done() for visitor in visitors):
                peak_gb = max(peak_gb, sum(resident_gb(psutil.Process(server.process.pid))))
                time.sleep(0.25)
            enough.set()
        training.result()
        together = [seconds for visitor in visitors for seconds in visitor.result()[0]]
        errors = tab.errors + [error for visitor in visitors for error in visitor.result()[1]]
        n_errors = len(errors) + server.log.count("Traceback")
    print_header("Visitors", "Pages", "Median, ms", "95th percentile, ms")
    for name, times in (("One alone", alone), (f"{N_VISITORS}, while one trains", together)):
        print_row(name, len(times), *(f"{1000 * t:.0f}" for t in np.percentile(times, [50, 95])))
    print(
        f"\nRatio of the 95th percentiles: "
        f"{np.percentile(together, 95) / np.percentile(alone, 95):.1f}. Errors: {n_errors}. "
        f"Peak memory: {peak_gb * GB / 2**20:,.0f} of {BUDGET_MB:,} MB.",
        *errors[:3],
    )


def library_seconds(run: embedder.Run, n_runs: int, folder: Path) -> list[float]:
    """Library with no index, after a restart, and again; and Maps, which lists runs too."""
    (library := Library(folder / "library")).folder.mkdir(parents=True)
    for number in range(n_runs):
        copy = replace(run, manifest=run.manifest.model_copy(update={"id": f"{number:010x}"}))
        # Listing reads no arrays, so only the run that is opened needs them.
        data = file.run_bytes(copy.manifest, {} if number else copy.arrays, Annotations())
        library.path(copy.id).write_bytes(data)
    started = time.perf_counter()
    library.listing()
    seconds = [time.perf_counter() - started]
    with serving(folder) as server, closing(Tab(server)) as tab:
        # This page loads the code and lists nothing.
        tab.open("tag")
        seconds.append(tab.open("library"))
        for visit in (("library", {}), ("maps", {"run": "0" * 10})):
            seconds.append(float(np.median([tab.open(*visit) for _ in range(11)])))
    return seconds


def main() -> None:
    bikes = next(sample.path for sample in SAMPLES if sample.path.stem == "bikes")
    run = embedder.train(bikes, "bikers", ignore=["casual", "registered"], library=False)
    with tempfile.TemporaryDirectory() as folder:
        crowd(run, Path(folder))
        few, many = (library_seconds(run, n, Path(folder, str(n))) for n in LIBRARY_SIZES)
    print_header("Milliseconds", *(f"{n:,} runs" for n in LIBRARY_SIZES), "Ratio")
    names = ("Making the index, once", "Library after a restart", "Library", "Maps")
    for name, small, large in zip(names, few, many, strict=True):
        print_row(name, f"{1000 * small:,.0f}", f"{1000 * large:,.0f}", f"{large / small:.1f}")


if __name__ == "__main__":
    main()
