import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal

import embedder
from embedder import EmbedderError, Run
from embedder.library import Library
from embedder.run import VIEWS

WRITER = """
import sys
from dataclasses import replace
import embedder
from embedder.library import Library

run, mark = embedder.load(sys.argv[1]), sys.argv[2]
print(flush=True)
input()
for number in range(20):
    copy = run.manifest.model_copy(update={"id": f"{mark}{number:09d}"})
    Library().add(replace(run, manifest=copy))
    Library().annotate(run.id, lambda now: now.model_copy(update={"notes": now.notes + mark}))
"""


def named(name):
    return lambda now: now.model_copy(update={"name": name})


@contextmanager
def full_disk():
    """Writes fail part of the way through, as they do when space runs out."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_run_travels_to_an_empty_library_whole(library, bikes_run, tmp_path):
    library.add(bikes_run)
    library.annotate(bikes_run.id, named("Hires"))
    theirs = Library(tmp_path / "theirs")
    theirs.add(Run.from_file(library.load(bikes_run.id).to_bytes()))
    arrived = Run.of(theirs.load(bikes_run.id))
    assert arrived.name == "Hires"
    for column in bikes_run.columns:
        for view in VIEWS:
            assert_array_equal(arrived.vectors(column, view), bikes_run.vectors(column, view))


def test_importing_again_keeps_what_was_added_here(library, shops_run):
    library.add(shops_run)
    library.annotate(shops_run.id, named("Mine"))
    library.add(shops_run)
    assert [entry.name for entry in library.listing().entries] == ["Mine"]


def test_two_processes_write_at_once_and_nothing_is_lost(library, shops_run, shops_run_file):
    library.add(shops_run)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, shops_run_file, m], **pipes) for m in "ab"
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        os.write(writer.stdin.fileno(), b"\n")
    for writer in writers:
        writer.communicate(timeout=120)
    listing = library.listing()
    assert (len(listing.entries), listing.damaged) == (41, {})
    assert sorted(library.load(shops_run.id).annotations.notes) == ["a"] * 20 + ["b"] * 20


def test_a_damaged_file_does_not_hide_the_others(library, shops_run):
    library.add(shops_run)
    library.path("0123456789").write_bytes(shops_run.to_bytes()[:500])
    listing = library.listing()
    assert [entry.id for entry in listing.entries] == [shops_run.id]
    assert "damaged" in listing.damaged["0123456789.embedder"]


def test_a_full_disk_leaves_no_half_written_run(library, shops_run, bikes_run):
    library.add(shops_run)
    with pytest.raises(EmbedderError, match="free space"), full_disk():
        library.add(bikes_run)
    assert {path.name for path in library.folder.iterdir()} - {".lock"} == {
        f"{shops_run.id}.embedder"
    }


def test_a_library_that_cannot_be_written_still_gives_the_run(library, shops, small):
    library.folder.write_text("A file is in the way, which stops even the superuser.")
    with pytest.warns(UserWarning, match="Could not write to the library"):
        assert embedder.train(shops, "sales", **small).metrics["r2"] > 0.95


def test_an_id_is_never_a_path(library, shops_run_file):
    with pytest.raises(EmbedderError, match="has no run"):
        library.load(str(shops_run_file.with_suffix("")))
