"""The command that serves the dashboard."""

from urllib.parse import urlsplit

import click


def _host_name(typed: str) -> str:
    """Return the bare host name, since people paste a name with its port, or a whole address."""
    name = urlsplit(typed if "//" in typed else f"//{typed}").hostname or ""
    if not name or "*" in name or " " in name:
        raise ValueError("give one name, such as maps.example.com")
    return name.rstrip(".")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: a free one.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option(
    "--sign-in",
    is_flag=True,
    help="People sign in as .streamlit/secrets.toml says, and a run is private until shared.",
)
@click.option(
    "--allow-host",
    "allowed_hosts",
    type=_host_name,
    multiple=True,
    metavar="NAME",
    help="Answer to this name too, such as a proxy's, and to other accounts. Repeatable.",
)
@click.option(
    "--open-to-everyone",
    is_flag=True,
    help="Allow any --host. Without sign-in, whoever reaches the port sees the runs.",
)
@click.option("--read-only", is_flag=True, help="No upload, training, rename or delete.")
@click.option(
    "--allow-database-urls",
    is_flag=True,
    help="Let visitors type a database URL, and so reach any database that this machine can.",
)
@click.option(
    "--memory",
    "memory_mb",
    type=click.IntRange(min=1),
    metavar="MB",
    help="Refuse uploads past this. Default: 75% of the machine's or the container's memory.",
)
@click.option(
    "--idle-hours",
    type=click.FloatRange(0, min_open=True),
    metavar="H",
    help="Drop a visitor's tables after so long without a click. Default: 8.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
def app(host: str, port: int | None, no_browser: bool, **rules: object) -> None:
    """Open the dashboard."""
    from embedder.dashboard import launcher

    launcher.serve(host=host, port=port, browser=not no_browser, rules=rules)
