"""The arguments and flags that several commands share.

The flags for roles, for reading and for settings each reach their command as one dictionary.
"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

# Click does not check the path, because a missing file should exit with 1, not as a usage error.
PATH = click.Path(path_type=Path, readable=False)
LEARNED_VIEWS = ["effect", "pattern", "weights"]


class _PathOrUrl(click.Path):
    """A path, or a database's URL. A URL stays a string, because `Path` would join its slashes."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return value if "://" in str(value) else super().convert(value, param, ctx)


file_argument = click.argument("file", type=_PathOrUrl(path_type=Path, readable=False))
run_argument = click.argument("run_name", metavar="RUN")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
view_option, learned_view_option = (
    click.option(
        "--view",
        type=click.Choice(views),
        default="effect",
        show_default=True,
        help="Which vectors to use.",
    )
    for views in ([*LEARNED_VIEWS, "profile"], LEARNED_VIEWS)
)
using_option = click.option(
    "--using",
    multiple=True,
    metavar="COL",
    help="With --view profile, a column in which categories are to be alike. Repeatable.",
)
where_option = click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help='Use only the rows that meet it, as in "Open = 1", or "" for all. Repeatable.',
)
task_option = click.option(
    "--task",
    type=click.Choice(["regression", "binary", "multiclass"]),
    help="By default it follows from the target.",
)


def _group(keyword: str, **options: tuple[str, dict[str, Any]]) -> Decorator:
    """Return a decorator that adds these options, and passes the given ones as one dictionary.

    Each option is a flag with its arguments for `click.option`. The command receives the dictionary
    as `keyword`.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in options}
            given = {name: value for name, value in values.items() if value not in (None, ())}
            command(**arguments, **{keyword: given})

        decorated: Command = gathered
        for name, (flag, details) in reversed(options.items()):
            decorated = click.option(flag, name, **details)(decorated)
        return decorated

    return decorate


def _role(flag: str, help: str) -> tuple[str, dict[str, Any]]:
    """Describe a repeatable flag that names a column, for `_group`."""
    return flag, {"multiple": True, "metavar": "COL", "help": f"{help} Repeatable."}


def _flag(flag: str, help: str, **details: Any) -> tuple[str, dict[str, Any]]:
    """Describe a flag that is None unless it is given, for `_group`."""
    return flag, {"help": help, "default": None, **details}


def _parse_layers(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(units) for units in text.split(","))
    except ValueError:
        raise ValueError(f"'{text}' is not a list of whole numbers, such as 128,64.") from None


def _parse_widths(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, int] | None:
    widths = {}
    for text in given:
        column, _equals, width = text.rpartition("=")
        if not column or not width.isdecimal():
            raise click.BadParameter(f"'{text}' is not a column and a width, such as store=10.")
        widths[column] = int(width)
    return widths or None


# `roles` holds keywords of `RoleChoices`.
role_options = _group(
    "roles",
    categorical=_role("--categorical", "A column to embed."),
    numeric=_role("--numeric", "A column of numbers."),
    date=_role("--date", "A column of dates, whose parts are embedded."),
    ignore=_role("--ignore", "A column to leave out."),
    keep=_role("--keep", "A column to use as an input, whatever is suggested for it."),
    weight=_flag("--weight", "How much each row counts, such as its cases.", metavar="COL"),
    exposure=_flag("--exposure", "Each row's time at risk. Figures become rates.", metavar="COL"),
    person=_role("--person", 'A column that names people, whom sharing hides, or "" for none.'),
    cluster_by=_flag(
        "--cluster-by", 'Rows that share it belong together, or "" for none.', metavar="COL"
    ),
    positive=_flag(
        "--positive", "The class of a yes/no target that is the event.", metavar="LABEL"
    ),
    blank_target=_flag(
        "--blank-target",
        "Leave out the rows with a blank target, or take it as 0.",
        type=click.Choice(["skip", "zero"]),
    ),
)

# `reading` holds keywords of `ReadOptions`.
reading_options = _group(
    "reading",
    encoding=_flag("--encoding", "Such as utf-8, windows-1252 or cp932.", metavar="NAME"),
    separator=_flag("--separator", "A character, or comma, semicolon, tab, pipe.", metavar="MARK"),
    header_row=_flag("--header-row", "The header's line, or 0 for none.", type=int, metavar="N"),
    decimal=_flag("--decimal", "The decimal mark.", type=click.Choice([".", ","])),
    date_order=_flag(
        "--date-order", "How 01/02/03 is meant.", type=click.Choice(["dmy", "mdy", "ymd"])
    ),
    sheet=_flag("--sheet", "The sheet of a workbook.", metavar="NAME"),
    table=_flag("--table", "The table or view, where FILE is a database.", metavar="NAME"),
    query=_flag("--query", "A SELECT, where FILE is a database.", metavar="SQL"),
    keep_case=_flag("--keep-case", "Keep 'Paris' and 'paris' apart.", is_flag=True),
    totals=_flag(
        "--totals",
        "Keep every row, or drop doubtful totals too.",
        type=click.Choice(["keep", "drop"]),
    ),
    layout=_flag(
        "--layout",
        "A row for each case, a column for each period, or a basket on each line.",
        type=click.Choice(["table", "wide", "baskets"]),
    ),
    split=_role("--split", "A column with several ticks in a cell, to make yes/no columns of."),
    fill_down=_role("--fill-down", "A column whose blanks take the label above them."),
    missing=_flag(
        "--missing",
        "A text that stands for a blank. Repeatable.",
        multiple=True,
        default=(),
        metavar="TEXT",
    ),
    bad_cells=_flag(
        "--bad-cells",
        "What a stray cell among numbers or dates is. Default: error.",
        type=click.Choice(["error", "blank"]),
    ),
    merge_punctuation=_flag("--merge-punctuation", "Read 'Bath.' as 'Bath'.", is_flag=True),
)

# `settings` holds keywords of `Settings.checked`.
settings_options = _group(
    "settings",
    preset=_flag(
        "--preset", "Default: balanced.", type=click.Choice(["fast", "balanced", "paper"])
    ),
    seed=_flag("--seed", "Default: 0.", type=int, metavar="N"),
    target_scale=_flag(
        "--target-scale",
        "Whether differences are ratios (log) or amounts. Default: auto, ratios if it is skewed.",
        type=click.Choice(["auto", "log", "linear"]),
    ),
    loss=_flag(
        "--loss",
        "For regression. Default: auto, which estimates the mean.",
        type=click.Choice(["auto", "poisson", "gamma", "tweedie", "squared", "absolute"]),
    ),
    keep_extremes=_flag(
        "--keep-extremes", "Keep a lone target that lies far from all others.", is_flag=True
    ),
    split_by=_flag("--split-by", "Hold out the latest rows, or whole groups.", metavar="COL"),
    members=_flag("--members", "Networks trained side by side.", type=int, metavar="N"),
    layers=_flag("--layers", "Units in each dense layer.", type=_parse_layers, metavar="N,N"),
    dropout=_flag("--dropout", "Share of units dropped, 0 to 0.9.", type=float, metavar="SHARE"),
    epochs=_flag("--epochs", "The most passes over the rows.", type=int, metavar="N"),
    batch_size=_flag("--batch-size", "Rows in a step.", type=int, metavar="N"),
    widths=_flag(
        "--width",
        "A column's embedding width. Repeatable.",
        multiple=True,
        default=(),
        callback=_parse_widths,
        metavar="COL=N",
    ),
)
