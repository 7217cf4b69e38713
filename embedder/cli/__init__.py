"""The `embedder` command and its subcommands.

Each command imports what it needs only when it runs, so that --help is instant.
"""

import errno
import signal
import threading
from typing import Any

import click

from embedder import __version__
from embedder.cli import columns, reuse, runs, segments, serving, sharing, training
from embedder.cli.terminal import as_flag, harmless, note
from embedder.errors import EmbedderError, without_passwords

INTERRUPTED = 130


class Commands(click.Group):
    """The command group, which opens the dashboard by default and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """List the commands in the order in which they were added, and not alphabetically."""
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Run `app`, with the flags given, if the arguments name no command."""
        own_flags = [*ctx.help_option_names, "--version"]
        if not args or (args[0].startswith("-") and args[0] not in own_flags):
            args = ["app", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, and end an expected failure with a message in place of a traceback."""
        if threading.current_thread() is threading.main_thread():
            # `kill` then ends a command as Ctrl-C does, with no half-written file left.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            return super().invoke(ctx)
        except EmbedderError as error:
            message = error.note.worded(as_flag)
        except click.UsageError as error:
            raise click.UsageError(without_passwords(error.format_message()), error.ctx) from None
        except MemoryError:
            message = "Memory ran out. Try again with fewer rows or columns."
        except KeyboardInterrupt:
            note("Stopped.")
            ctx.exit(INTERRUPTED)
        except OSError as error:
            # Click ends quietly when the reader of a pipe, such as `head`, has had enough.
            if error.errno == errno.EPIPE:
                raise
            subject = f": {without_passwords(str(error.filename))}" if error.filename else ""
            message = f"{error.strerror or error}{subject}. Put that right and try again."
        raise click.ClickException(harmless(message))


@click.group("embedder", cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Learn entity embeddings from a table, and map which categories behave alike.

    With no command, the dashboard opens. RUN is a run file's path, or an id from `embedder runs`.
    """


for _command in (
    serving.app,
    training.inspect,
    training.train,
    runs.show,
    columns.vectors,
    columns.map_,
    columns.neighbors,
    columns.profile,
    columns.compare,
    segments.segments,
    segments.match,
    sharing.report,
    sharing.share,
    sharing.export,
    reuse.predict,
    reuse.transform,
    reuse.evaluate,
    runs.runs,
):
    main.add_command(_command)
