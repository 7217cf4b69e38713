"""The version and the lock file agree with what is declared."""

import re
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import embedder

ROOT = Path(__file__).parents[1]


def test_the_changelog_and_the_command_give_the_packages_version(command):
    versions = re.findall(r"^## (.+)$", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)
    assert versions[0] == embedder.__version__
    assert command("--version").stdout.split()[-1] == embedder.__version__


def test_the_lock_pins_every_dependency_within_its_range_and_names_no_host():
    lock = (ROOT / "requirements.lock").read_text()
    pins = dict(re.findall(r"^([\w.-]+)==(\S+)", lock, re.M))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())
    extras = declared["project"]["optional-dependencies"]
    lines = declared["project"]["dependencies"] + declared["dependency-groups"]["build"]
    lines += [line for name in extras.keys() - {"bench"} for line in extras[name]]
    for requirement in map(Requirement, lines):
        if requirement.name != declared["project"]["name"]:
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier
    assert all("==" in line and "://" not in line for line in lock.splitlines())
