"""Keeps training loops on disk, so that a table of a shape seen before starts seconds sooner.

A loop is kept twice: as the graph that tracing gives, and as the machine code that XLA makes of it,
which XLA writes and reads itself. Both hold array sizes, and no data.
"""

import hashlib
import os
import platform
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from embedder.network.spec import Architecture

# About 30 MB.
MAX_FILES = 128
# XLA fails a compilation that it cannot write, so a nearly full disk must do without.
MIN_FREE_BYTES = 200 * 2**20


@cache
def folder() -> Path | None:
    """None where nothing can be kept."""
    path = (
        Path(os.environ.get("EMBEDDER_CACHE") or user_cache_path("embedder")).absolute() / "loops"
    )
    with suppress(OSError):
        path.mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
        if shutil.disk_usage(path).free > MIN_FREE_BYTES:
            return path
    return None


def switch_on() -> None:
    """Call before TensorFlow is loaded."""
    if path := folder():
        trim(MAX_FILES)
        quoted = path.as_posix().replace("\\", "\\\\").replace('"', '\\"')
        flags = f'--tf_xla_persistent_cache_directory="{quoted}"'
        os.environ["TF_XLA_FLAGS"] = f"{flags} {os.environ.get('TF_XLA_FLAGS', '')}"


def trim(n_kept: int) -> None:
    """Removes all but the newest files."""
    if path := folder():
        with suppress(OSError):
            for file in sorted(path.iterdir(), key=lambda file: -file.stat().st_mtime)[n_kept:]:
                file.unlink()


def name_of(net: Architecture) -> str:
    """It changes with all that would make a kept loop wrong, and XLA's files follow it.

    Machine code suits one processor, and machines may share a home folder.
    """
    package = find_spec("tensorflow")
    facts = (
        net,
        Path(__file__).with_name("loop.py").read_bytes(),
        package and package.origin and Path(package.origin).stat().st_mtime,
        platform.node(),
        np.show_config("dicts").get("SIMD Extensions"),
    )
    return f"loop_{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


def read_graph(name: str) -> bytes | None:
    with suppress(OSError):
        return (path / name).read_bytes() if (path := folder()) else None
    return None


def write_graph(name: str, graph: bytes) -> None:
    if path := folder():
        with suppress(OSError):
            # Another process may be reading it, and must not find a part.
            (partial := path / f"{name}.{os.getpid()}").write_bytes(graph)
            partial.replace(path / name)
