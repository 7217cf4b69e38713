"""The step between reading and roles, which reshapes a table or asks whether to."""

from collections.abc import Iterator, Sequence

from embedder.base.notes import Note, Remedy
from embedder.base.text import listed, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading.cells import as_text
from embedder.tables.reading.formats.grid import Named
from embedder.tables.reading.layouts import pivots, ticks, wide
from embedder.tables.reading.names import check_column_count, find_name
from embedder.tables.reading.options import ReadOptions, Remembered
from embedder.tables.reading.values.columns import readable_share

# The kinds of the notes that ask. Training stops at the second until it is answered.
QUESTION, BLOCKING_QUESTION = "layout", "blocking-layout"
_AS_IT_IS = Remedy("Or use it as it stands", "layout", ("table",))
BASKETS_QUESTION = Note(
    "Each line looks like one basket of items, and not like a row of a table.",
    BLOCKING_QUESTION,
    Remedy("Read each line as a basket", "layout", ("baskets",)),
    _AS_IT_IS,
)
# With this share of its columns in periods, and a row for each thing, a table has nothing else.
_NEARLY_ALL_PERIODS = 0.8


def _wide_question(columns: Named) -> Note | None:
    periods = wide.periods(list(columns))
    samples = (as_text(columns[name]).values[:200] for name in list(periods)[:20])
    are_figures = all(not len(texts) or readable_share("decimal", texts) > 0.5 for texts in samples)
    if not (len(columns) / 2 <= len(periods) < len(columns) and are_figures):
        return None
    first, *_, last = periods
    things = as_text(next(cells for name, cells in columns.items() if name not in periods))
    is_all = len(periods) >= _NEARLY_ALL_PERIODS * len(columns) and len(things.values) == len(
        things
    )
    is_dated = any(day[5:] != "01-01" and day[0].isdigit() for day in periods.values())
    return Note(
        f"The table has a column for each period, from {quoted(first)} to {quoted(last)}. Maps "
        "need a row for each.",
        BLOCKING_QUESTION if is_all and is_dated else QUESTION,
        Remedy("Make a row for each period", "layout", ("wide",)),
        _AS_IT_IS,
    )


def _questions(columns: Named) -> Iterator[Note]:
    if outer := pivots.shown_once(columns):
        fact = f"The labels of {listed(outer)} seem to stand only in the first row of each group."
        yield Note(
            fact, QUESTION, *(Remedy(f"Fill {quoted(n)} down", "fill_down", (n,)) for n in outer)
        )
    if question := _wide_question(columns):
        yield question
    for name in (name for name, cells in columns.items() if ticks.has_ticks(cells)):
        fact = f"Column {quoted(name)} seems to hold several ticks in each cell."
        yield Note(fact, QUESTION, Remedy("Make a yes/no column for each option", "split", (name,)))


def _present(names: Sequence[str], remembered: Sequence[str], columns: Named) -> Iterator[str]:
    """Yield the columns' exact names. New rows may lack one that a run remembers."""
    for name in names:
        try:
            yield find_name(name, list(columns))
        except EmbedderError:
            if name not in remembered:
                raise


class Reshaper:
    """Reshapes a table's batches in turn, and adds to `notes` what it did and what it asks."""

    def __init__(
        self, options: ReadOptions, remembered: Remembered, notes: list[str], *, new_rows: bool
    ) -> None:
        self.options, self.remembered = options.following(remembered), remembered
        self.notes, self.new_rows = notes, new_rows
        self._above: dict[str, str] = {}

    def _as_proved(self, columns: Named) -> Named:
        """Undo a pivot table, where its headings or its subtotals prove that it is one."""
        if compact := pivots.with_groups_as_columns(columns):
            self.notes[:] = [n for n in self.notes if getattr(n, "kind", "") != "doubtful-totals"]
            self.notes.append("The groups among the rows became a column, without their totals.")
            return compact
        if pivots.has_pivot_heading(columns) and (outer := pivots.shown_once(columns)):
            self.notes.append(f"This is a pivot table, so {listed(outer)} was filled down.")
            return columns | {name: pivots.filled_down(columns[name]) for name in outer}
        return columns

    def reshaped(self, columns: Named, *, is_whole: bool) -> Named:
        """Return a batch's columns. Only a table that `is_whole` is examined for its layout."""
        options, remembered = self.options, self.remembered
        may_guess = is_whole and options.layout != "table" and bool(columns)
        if may_guess and remembered.rules.pivot_tables:
            columns = self._as_proved(columns)
        for name in _present(options.fill_down, remembered.fill_down, columns):
            filled = pivots.filled_down(columns[name], self._above.get(name, ""))
            self._above[name] = filled.cell(len(filled) - 1) if len(filled) else ""
            columns = columns | {name: filled}
        if options.layout == "wide":
            columns = wide.lengthened(columns, self.notes)
        for name in _present(options.split, remembered.split, columns):
            parts = ticks.split(name, columns[name], remembered.columns, only_known=self.new_rows)
            columns = {
                new: cells
                for old in columns
                for new, cells in (parts if old == name else {old: columns[old]}).items()
            }
            self.notes.append(f"Column {quoted(name)} became {len(parts)} yes/no columns.")
        # Each batch is reshaped alike, and one note says so for all.
        self.notes[:] = dict.fromkeys(self.notes)
        check_column_count(len(columns))
        if may_guess and not self.new_rows and BASKETS_QUESTION not in self.notes:
            self.notes += _questions(columns)
        return columns


def is_question(note: str) -> bool:
    return isinstance(note, Note) and note.kind in (QUESTION, BLOCKING_QUESTION)


def require_answers(notes: Sequence[str], options: ReadOptions) -> None:
    """Raise the question on a layout with which training could only give nonsense."""
    for note in notes if options.layout is None else ():
        if isinstance(note, Note) and note.kind == BLOCKING_QUESTION:
            raise EmbedderError(note)
