"""The command that serves the dashboard."""

import click


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Default: a free one.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option(
    "--open-to-everyone",
    is_flag=True,
    help="Allow a host other than loopback. Everyone who reaches the port sees every run.",
)
@click.option("--read-only", is_flag=True, help="No upload, training, rename or delete.")
@click.option("--scheduler", metavar="ADDRESS", help="Train on this Dask scheduler's workers.")
def app(
    host: str,
    port: int | None,
    no_browser: bool,
    open_to_everyone: bool,
    read_only: bool,
    scheduler: str | None,
) -> None:
    """Open the dashboard."""
    from embedder.dashboard.launcher import serve

    serve(
        host=host,
        port=port,
        browser=not no_browser,
        shared=open_to_everyone,
        read_only=read_only,
        scheduler=scheduler,
    )
