import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest
from numpy.testing import assert_array_equal

import embedder
from embedder import EmbedderError, Run
from embedder.runs import VIEWS, file
from embedder.runs.annotations import Annotations
from embedder.runs.library import Library, catalogue
from embedder.runs.library.permissions import Named, Sharing

WRITER = """
import sys
from dataclasses import replace
import embedder
from embedder.runs.library import Library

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
    resource = pytest.importorskip("resource")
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


@pytest.mark.parametrize("damage", [b"", b"\xff{", b"[1]", b'{"name": "Mine", "no'])
def test_a_run_with_damaged_annotations_opens_and_an_import_mends_it(
    library, shops_run, command, damage
):
    library.add(shops_run)
    (library.folder / f"{shops_run.id}.json").write_bytes(damage)
    assert library.load(shops_run.id).name == library.listing().entries[0].name == shops_run.name
    lost = "is lost: name, notes, threshold for sharing, columns that name people, saved views"
    assert lost in command("runs").stderr
    library.add(replace(shops_run, annotations=Annotations(name="A copy")))
    assert (library.load(shops_run.id).name, library.loss(shops_run.id)) == ("A copy", "")
    assert (library.folder / f"{shops_run.id}.damaged.json").read_bytes() == damage


def test_only_the_damaged_part_of_the_annotations_is_lost(library, shops_run):
    library.add(shops_run)
    (library.folder / f"{shops_run.id}.json").write_text(json.dumps({"name": "Mine", "views": 5}))
    assert library.load(shops_run.id).name == "Mine"
    assert "is lost: saved views." in library.loss(shops_run.id)


def test_after_a_restart_only_changed_runs_are_opened(library, shops_run, monkeypatch):
    monkeypatch.setattr(catalogue, "MAX_UNINDEXED", 3)
    for number in range(4):
        copy = shops_run.manifest.model_copy(update={"id": f"{number:010d}"})
        library.add(replace(shops_run, manifest=copy))
    before = library.listing().entries
    library.annotate("0000000001", named("Changed"))
    library.delete("0000000003")
    opened, read = [], file.read_description
    monkeypatch.setattr(file, "read_description", lambda p: opened.append(p.stem) or read(p))
    after = catalogue.Catalogue(library.folder).listing().entries
    assert after == [before[0], replace(before[1], name="Changed"), before[2]]
    assert opened == ["0000000001"]
    assert b"0000000003" not in (library.folder / catalogue.INDEX).read_bytes()
    (library.folder / catalogue.INDEX).write_text("{")
    assert catalogue.Catalogue(library.folder).listing().entries == after


def test_a_list_that_has_long_been_still_notices_a_change(library, shops_run):
    library.add(shops_run)
    os.utime(library.folder, (0, 1000))
    assert library.listing() is library.listing()
    library.annotate(shops_run.id, named("Changed"))
    assert library.listing().entries[0].name == "Changed"


def open_to_others(folder):
    return {path.name for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077}


@pytest.fixture
def used_library(library, shops_run, monkeypatch):
    """It has a file of each kind, made under the usual umask."""
    if os.name != "posix":
        pytest.skip("Windows has no such permissions.")
    monkeypatch.setattr(catalogue, "MAX_UNINDEXED", 1)
    umask = os.umask(0o022)
    person = library.meet(Named(address="owner@example.com", person="owner"))
    library.add(shops_run, Sharing(owner=person.named))
    library.annotate(shops_run.id, named("Mine"))
    library.log(person, "add")
    library.listing()
    os.umask(umask)
    assert len(list(library.folder.iterdir())) == 7
    return library


def test_a_new_library_is_closed_to_other_accounts(used_library):
    assert open_to_others(used_library.folder) == set()


@pytest.mark.parametrize(("mode", "stays_open"), [(0o755, set()), (0o1777, {"library"})])
def test_reading_an_open_library_closes_it_but_not_what_is_not_its_own(
    used_library, shops_run, mode, stays_open
):
    (used_library.folder / "notes.txt").touch()
    for path in used_library.folder.iterdir():
        path.chmod(0o644)
    used_library.folder.chmod(mode)
    assert embedder.load(shops_run.id).name == "Mine"
    assert open_to_others(used_library.folder) == {"notes.txt", *stays_open}
