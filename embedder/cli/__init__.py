"""The command line. A command imports what it needs when it runs, so that --help is instant."""

import click

from embedder.cli import (
    figures,
    inspecting,
    maps,
    reuse,
    runs,
    segments,
    serving,
    sharing,
    training,
)
from embedder.cli.group import Commands


@click.group("embedder", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="entity-embedder")
def main() -> None:
    """Learn entity embeddings from a table, and map which categories behave alike.

    With no command, the dashboard opens. RUN is a run file's path, or an id from `embedder runs`.
    """


for _command in (
    serving.app,
    inspecting.inspect,
    training.train,
    runs.show,
    maps.vectors,
    maps.map_,
    maps.neighbors,
    figures.profile,
    figures.compare,
    segments.segments,
    segments.match,
    sharing.report,
    sharing.export,
    reuse.predict,
    reuse.transform,
    reuse.evaluate,
    runs.runs,
):
    main.add_command(_command)
