"""Starts the server, and holds the rules that it was started with."""

import ipaddress
import os
import socket
from contextlib import suppress

import click

from embedder.app_folder import APP_FOLDER
from embedder.errors import EmbedderError

READ_ONLY = "EMBEDDER_READ_ONLY"
OPEN_TO_EVERYONE = "EMBEDDER_OPEN_TO_EVERYONE"
SCHEDULER = "EMBEDDER_SCHEDULER"


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no")


def is_read_only() -> bool:
    return _is_on(READ_ONLY)


def first_page() -> str:
    return "library" if is_read_only() else "data"


def scheduler_address() -> str | None:
    return os.environ.get(SCHEDULER) or None


def check_host(host: str) -> None:
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = host.lower() == "localhost"
    if not loopback and not _is_on(OPEN_TO_EVERYONE):
        raise EmbedderError(
            f"On host '{host}', everyone who reaches the port sees every run: Embedder has no "
            "sign-in. If you mean that, start `embedder` with --open-to-everyone, and perhaps "
            "--read-only. docs/sharing.md shows how to put it behind a proxy that signs people in."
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


def serve(
    *,
    host: str,
    port: int | None,
    browser: bool,
    shared: bool,
    read_only: bool,
    scheduler: str | None,
) -> None:
    chosen = {READ_ONLY: read_only and "1", OPEN_TO_EVERYONE: shared and "1", SCHEDULER: scheduler}
    os.environ.update({variable: value for variable, value in chosen.items() if value})
    check_host(host)
    # The rest is in .streamlit/config.toml beside app.py. These must also beat a user's own config.
    flags = [f"--server.address={host}", "--browser.gatherUsageStats=false"]
    if port is not None:
        _check_port(host, port)
        flags.append(f"--server.port={port}")
    if not browser:
        flags.append("--server.headless=true")
    from streamlit.web.cli import main as streamlit

    # Ctrl-C is the usual way to stop a server, and no failure.
    with suppress(click.Abort):
        streamlit(["run", str(APP_FOLDER / "app.py"), *flags], standalone_mode=False)
