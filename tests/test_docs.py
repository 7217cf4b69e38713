"""The manual's examples run, its links lead somewhere, and it leaves no command or flag out."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import embedder
from embedder.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("embedder ")]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.name
)
def test_the_examples_run(page, command, samples, library, tmp_path, monkeypatch):
    # Windows lets only administrators make a link.
    shutil.copytree(samples, tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    for name, *arguments in commands(page):
        if name == "app":
            # A server would never return, so only its flags are checked.
            main.commands[name].make_context(name, arguments)
        elif "--out" in arguments:
            command(name, *arguments)
            assert Path(arguments[arguments.index("--out") + 1]).stat().st_size
        else:
            assert command(name, *arguments).stdout
    if program := "\n".join(blocks(page, "python")):
        subprocess.run([sys.executable, "-c", program], check=True)


def test_every_command_and_flag_is_documented():
    manual = text(ROOT / "docs/cli.md") + text(ROOT / "docs/files.md")
    assert re.findall(r"^## (\w+)$", text(ROOT / "docs/cli.md"), re.M) == list(main.commands)
    flags = {
        option.opts[0]
        for command in main.commands.values()
        for option in command.params
        if isinstance(option, click.Option)
    }
    assert flags - set(re.findall(r"--[a-z-]+", manual)) == set()


def test_every_public_name_is_documented():
    headings = re.findall(r"^## (\w+)$", text(ROOT / "docs/python.md"), re.M)
    assert sorted(headings) == sorted(embedder.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)$", text(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
