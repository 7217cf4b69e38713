"""A basket on each line, as in most market-basket files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa

from embedder.tables.reading.cells import Cells, from_strings
from embedder.tables.reading.formats.grid import Row, is_word, without_padding

BASKET, ITEM = "basket", "item"
_NUMBERED_NAME = re.compile(r"(?i)(item|product|article|v|col\w*)?[ _#]*\d+")
_NUMBERS_WITH_SPACES = re.compile(r"\d+( \d+)+")
_FEWEST_LINES = 10
_BLOCK_ITEMS = 1_000_000


def _items(row: Row) -> Row:
    cells = [cell.strip() for cell in without_padding(row)]
    return (
        cells[0].split() if len(cells) == 1 and _NUMBERS_WITH_SPACES.fullmatch(cells[0]) else cells
    )


def _margins(top: list[Row]) -> tuple[int, int]:
    """Return how many lines of header there are, and how many cells come before a line's items.

    Such a cell is the basket's id, or the number of its items.
    """
    first, *lines = [_items(row) for row in top if any(row)] or [[]]
    is_widest = len(first) >= max(map(len, lines), default=0)
    are_names = all(map(_NUMBERED_NAME.fullmatch, first[1:])) and len(first) > 2
    has_header = is_widest and are_names and (is_word(first[-1]) or first[:3] == ["0", "1", "2"])
    is_count = all(line[0] == str(len(line) - 1) for line in lines)
    later = set(chain.from_iterable(line[1:] for line in lines))
    is_id = len({line[0] for line in lines} - later) == len(lines) >= _FEWEST_LINES
    return int(has_header), int(is_count or is_id)


def are_baskets(top: list[Row]) -> bool:
    """Return whether a file's first lines are of many lengths, and share words between places."""
    n_header, n_before = _margins(top)
    lines = [_items(row)[n_before:] for row in top[n_header:] if any(row)]
    if len(lines) < _FEWEST_LINES or len(set(map(len, lines))) < 3 or not all(map(all, lines)):
        return False
    firsts = Counter(item for line in lines for item in line[:1])
    seconds = Counter(item for line in lines for item in line[1:2])
    seen_later = set(chain.from_iterable(lines[1:]))
    is_ragged = len(set(map(len, top))) > 2 or len(top[0]) == 1
    return (
        sum(n for item, n in seconds.items() if item in firsts) > seconds.total() / 5
        and sum(len(set(line)) == len(line) for line in lines) > 0.9 * len(lines)
        and (is_ragged or all(is_word(item) for item in firsts))
        # The names of an ordinary header do not come again among the cells.
        and (bool(n_header) or is_ragged or not seen_later.isdisjoint(lines[0]))
    )


def item_blocks(top: list[Row], rows: Iterable[Row]) -> Iterator[list[Cells]]:
    """Yield blocks of two columns: the number of the line, and one of its items."""
    n_header, n_before = _margins(top)
    numbers: list[str] = []
    items: list[str] = []
    for number, row in enumerate(filter(any, rows), 1 - n_header):
        own = list(filter(None, _items(row)[n_before:])) if number else []
        numbers += [str(number)] * len(own)
        items += own
        if len(items) >= _BLOCK_ITEMS:
            yield [from_strings(pa.array(part, pa.string())) for part in (numbers, items)]
            numbers, items = [], []
    yield [from_strings(pa.array(part, pa.string())) for part in (numbers, items)]
