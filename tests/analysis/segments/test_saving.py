"""Segments that are saved at the same moment all last, wherever the run is kept."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import embedder
from embedder.analysis.segments import saved
from embedder.cli import main
from tests.paths import FIXTURES

RUN_FILE = FIXTURES / "runs/format-2-regression.embedder"
COUNTS = {f"cut {count}": count for count in range(1, 7)}


@pytest.fixture(params=["file", "link", "library id", "library path", "relative library path"])
def run_name(request, library, tmp_path, monkeypatch):
    (folder := tmp_path / "mine").mkdir()
    path, run = Path(shutil.copy(RUN_FILE, folder)), embedder.load(RUN_FILE)
    (link := tmp_path / "link.embedder").symlink_to(path)
    library.add(run)
    monkeypatch.chdir(library.folder)
    yield {
        "file": str(path),
        "link": str(link),
        "library id": run.id,
        "library path": str(library.path(run.id)),
        "relative library path": library.path(run.id).name,
    }[request.param]
    assert list(folder.iterdir()) == [path] and link.is_symlink()


def save_at_once(save, monkeypatch):
    """Every writer has read the run before any goes on to save."""
    all_have_read, to_saved = threading.Barrier(len(COUNTS), timeout=120), saved.to_saved

    def together(*arguments):
        all_have_read.wait()
        return to_saved(*arguments)

    monkeypatch.setattr(saved, "to_saved", together)
    with ThreadPoolExecutor(len(COUNTS)) as pool:
        list(pool.map(save, COUNTS, COUNTS.values()))


def counts_in(run_name):
    return {own.name: len(own.names) for own in embedder.load(run_name).annotations.segmentations}


def test_six_commands_at_once_all_last(run_name, monkeypatch):
    def save(name, count):
        options = ["--count", str(count), "--save", name]
        main(["segments", run_name, "store", *options], standalone_mode=False)

    before = counts_in(run_name)
    save_at_once(save, monkeypatch)
    assert counts_in(run_name) == before | COUNTS


def test_six_programs_at_once_all_reach_the_library(library, monkeypatch):
    library.add(run := embedder.load(RUN_FILE))
    save_at_once(
        lambda name, count: embedder.load(run.id).segments("store", count, save=name), monkeypatch
    )
    assert counts_in(run.id) == counts_in(RUN_FILE) | COUNTS
