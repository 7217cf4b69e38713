"""Start the dashboard's server, and read the options that it was started with.

The options are kept in environment variables.
"""

import ipaddress
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import click
import psutil

from embedder.base.paths import APP_FOLDER
from embedder.errors import EmbedderError

READ_ONLY = "EMBEDDER_READ_ONLY"
OPEN_TO_EVERYONE = "EMBEDDER_OPEN_TO_EVERYONE"
SCHEDULER = "EMBEDDER_SCHEDULER"
SIGN_IN = "EMBEDDER_SIGN_IN"
ALLOWED_HOSTS = "EMBEDDER_ALLOWED_HOSTS"
DATABASE_URLS = "EMBEDDER_ALLOW_DATABASE_URLS"
MEMORY_MB = "EMBEDDER_MEMORY_MB"
IDLE_HOURS = "EMBEDDER_IDLE_HOURS"

USUAL_IDLE_HOURS = 8
# The remaining memory is left for the system and, on a laptop, for the browser.
USUAL_MEMORY_SHARE = 0.75
OWN_CGROUPS, CGROUP_FOLDER = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# The file that holds the limit, by controller. The controller is "" in cgroup v2, "memory" in v1.
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no")


def is_read_only() -> bool:
    return _is_on(READ_ONLY)


def is_open_to_everyone() -> bool:
    return _is_on(OPEN_TO_EVERYONE)


def has_sign_in() -> bool:
    return _is_on(SIGN_IN)


def allows_database_urls() -> bool:
    return _is_on(DATABASE_URLS)


def allowed_hosts() -> list[str]:
    return os.environ.get(ALLOWED_HOSTS, "").lower().split()


def serves_others() -> bool:
    """Return whether the server is meant for more than one person.

    An allowed host name counts, because it means that the server is behind a proxy.
    """
    return has_sign_in() or is_open_to_everyone() or bool(allowed_hosts())


def _cgroup_limits() -> Iterator[int]:
    """Yield Linux's memory limits, in bytes, on this process's cgroup and on each one above it.

    In a container the top folder is the container's own group, whatever the path says.
    """
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents) if controller in _LIMIT_FILES else ():
            # A group with no limit has no such file, or "max" in it.
            with suppress(OSError, ValueError):
                file = CGROUP_FOLDER / controller / folder / _LIMIT_FILES[controller]
                yield int(file.read_text())


def memory_budget() -> int:
    """Return the bytes that the server may use: the given limit, or a share of all its memory."""
    given = int(os.environ.get(MEMORY_MB, 0)) * 2**20
    total = min([psutil.virtual_memory().total, *_cgroup_limits()])
    return given or int(USUAL_MEMORY_SHARE * total)


def idle_seconds() -> float:
    """Return how long a visitor may be idle before their workspace is dropped."""
    return 3600 * float(os.environ.get(IDLE_HOURS, USUAL_IDLE_HOURS))


def scheduler_address() -> str | None:
    return os.environ.get(SCHEDULER) or None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_host(host: str) -> None:
    """Refuse to serve beyond this machine, unless sign-in is on or the server is declared open."""
    if not (is_loopback(host) or is_open_to_everyone() or has_sign_in()):
        raise EmbedderError(
            f"On host '{host}', everyone who reaches the port would see every run. Start "
            "`embedder` with --sign-in or, if you mean that, with --open-to-everyone and perhaps "
            "--read-only. docs/serving.md shows how."
        )


def _check_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise EmbedderError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from None


def serve(*, host: str, port: int | None, browser: bool, rules: Mapping[str, object]) -> None:
    """Run the server until it is stopped.

    Each rule becomes an environment variable: `read_only` becomes EMBEDDER_READ_ONLY. The rules can
    therefore also be given to `streamlit run app.py`.
    """
    for name, value in rules.items():
        if text := " ".join(value) if isinstance(value, tuple) else str(value or ""):
            os.environ[f"EMBEDDER_{name.upper()}"] = text
    check_host(host)
    # Other settings are in .streamlit/config.toml beside app.py. These are passed as flags, so that
    # they override a user's own configuration.
    flags = [f"--server.address={host}", "--browser.gatherUsageStats=false"]
    if port is not None:
        _check_port(host, port)
        flags.append(f"--server.port={port}")
    if not browser:
        flags.append("--server.headless=true")
    from embedder.dashboard.streamlit_internals import run_server

    # Ctrl-C is the usual way to stop a server, so it is not an error.
    with suppress(click.Abort):
        run_server(APP_FOLDER / "app.py", flags)
