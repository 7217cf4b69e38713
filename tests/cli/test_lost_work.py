"""No command replaces what a user made, and a copy never passes for the whole run."""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import embedder
from embedder.errors import EmbedderError
from tests.paths import FIXTURES

RUNS = FIXTURES / "runs"
RUN = RUNS / "format-3-regression.embedder"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("form", ["csv", "parquet", "projector", "keras"])
def test_an_export_replaces_only_what_an_export_wrote(command, shops_run_file, tmp_path, form):
    export = ("export", shops_run_file, "--format", form, "--out", tmp_path)
    paths = list(map(Path, command(*export).stdout.splitlines()))
    assert command(*export).stdout.splitlines() == list(map(str, paths))
    mine = pd.DataFrame({"category": ["a"], "rows": [1], "manager": ["b"]})
    for path in paths:
        path.unlink()
    for path in paths[-1:] if form == "keras" else paths:
        (mine.to_parquet if form == "parquet" else mine.to_csv)(path, index=False)
        before = contents(tmp_path)
        assert f'"{path.name}"' in command(*export, exit_code=1).stderr
        assert contents(tmp_path) == before
        path.unlink()


def test_out_does_not_replace_a_run_with_saved_work(
    command, library, shops_csv, shops_run_file, tmp_path
):
    path = shutil.copy(shops_run_file, tmp_path / "m.embedder")
    command("train", shops_csv, "--like", path, "--out", path, "--epochs", 1)
    assert embedder.load(path).manifest.settings.epochs == 1
    command("segments", path, "store", "--count", 2, "--save", "tiers")
    before = path.read_bytes()
    for arguments in (
        ("train", shops_csv, "--like", path),
        ("train", shops_csv, "--target", "sales"),
        ("share", shops_run_file),
    ):
        assert "saved in it: segments." in command(*arguments, "--out", path, exit_code=1).stderr
    assert path.read_bytes() == before and len(library.listing().entries) == 1
    for _ in range(2):
        command("share", path, "--out", tmp_path / "copy.embedder")


def test_a_copy_is_marked_as_one(command, library):
    whole = embedder.load(RUN)
    for run, is_copy in ((whole, False), (whole.share(), True)):
        library.add(run)
        listed = {line["id"]: line for line in json.loads(command("runs", "--json").stdout)}
        assert listed[run.id]["copy"] is is_copy
        assert json.loads(command("show", run.id, "--json").stdout)["copy"] is is_copy
        [line] = (line for line in command("runs").stdout.splitlines() if run.id in line)
        assert ("copy to share" in line) is is_copy
        assert ("copy to share" in command("show", run.id).stdout) is is_copy


@pytest.mark.parametrize("value", [2.5, "3", float("nan"), True])
def test_a_count_is_a_whole_number(value):
    run = embedder.load(RUN)
    column = max(run.embedded.values(), key=lambda column: column.prominence)
    for name, call in (
        ("count", lambda n: run.segments(column.name, count=n)),
        ("min_size", lambda n: run.segments(column.name, min_size=n)),
        ("count", lambda n: run.match(column.name, column.labels[0], count=n)),
        ("min_rows", lambda n: run.share(min_rows=n)),
    ):
        with pytest.raises(EmbedderError, match=f"`{name}` must be a whole number"):
            call(value)
    assert run.segments(column.name, count=2.0)["segment"].max() == 2


@pytest.mark.parametrize("part", ["labels", "levels"])
@pytest.mark.parametrize("name", ["share", "report"])
def test_a_run_with_an_edited_label_is_damaged(command, shops_run_file, tmp_path, name, part):
    path = tmp_path / "edited.embedder"
    with zipfile.ZipFile(shops_run_file) as source, zipfile.ZipFile(path, "w") as edited:
        for member in source.namelist():
            old, new = (f'"{part}":["{label}"'.encode() for label in ("rain", "snow"))
            edited.writestr(member, source.read(member).replace(old, new))
    assert "damaged" in command(name, path, "--out", tmp_path / "out", exit_code=1).stderr


def test_an_older_run_with_an_edited_column_name_can_be_shared(command, tmp_path):
    path, out = tmp_path / "edited.embedder", tmp_path / "copy.embedder"
    with (
        zipfile.ZipFile(RUNS / "format-3-baskets.embedder") as source,
        zipfile.ZipFile(path, "w") as edited,
    ):
        for member in source.namelist():
            edited.writestr(
                member, source.read(member).replace(b'"name":"store"', b'"name":"shop"')
            )
    command("share", path, "--out", out)
    assert "shop" in embedder.load(out).columns
