"""Reads the files of SPSS and Stata, whose numbers may have value labels.

Labels that cover a column's values are its categories. A few labels, such as those at the ends of a
scale or "89 or older", only describe some numbers, and the column stays numeric.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from embedder.base.text import counted, listed, quoted
from embedder.tables.reading.cells import MISSING_MARKERS
from embedder.tables.reading.formats.dataframes import frame_grid
from embedder.tables.reading.formats.grid import Grid
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.names import name_key
from embedder.tables.reading.options import ReadOptions, Remembered

Labels = dict[Any, str]
# This leaves room for a stray code that nobody labelled.
_LEAST_SHARE_LABELLED = 0.9
_MOST_LISTED = 5
_NO_ANSWER = re.compile(
    r"refus(ed|al)( to answer)?|declined( to answer)?|(don['’]?t|do not|does not) know|dk|iap"
    r"|no (answer|response)|not (answered|asked|stated|ascertained|reported)|inapplicable"
    r"|prefer not to (say|answer)|skipped|keine angabe|weiß nicht|verweigert"
)


def spss_grid(source: Source, options: ReadOptions, remembered: Remembered) -> Grid:
    import pyreadstat

    def read(**how: Any) -> tuple[Any, Any]:
        return pyreadstat.read_sav(source.in_memory(), **how)

    (frame, metadata), n_declared = read(), {}
    if names := list(read(user_missing=True, metadataonly=True)[1].missing_ranges):
        as_written, _ = read(user_missing=True, usecols=names, disable_datetime_conversion=True)
        n_declared = (frame[names].isna() & as_written[names].notna()).sum().to_dict()
    return _labelled_grid(
        source, frame, metadata.variable_value_labels, n_declared, options, remembered
    )


def stata_grid(source: Source, options: ReadOptions, remembered: Remembered) -> Grid:
    """Read a Stata file.

    It takes two libraries: pandas knows all of Stata's kinds of date, and pyreadstat knows which
    labels belong to which column.
    """
    import pyreadstat

    def read(**how: Any) -> tuple[Any, Any]:
        return pyreadstat.read_dta(
            source.in_memory(), user_missing=True, disable_datetime_conversion=True, **how
        )

    frame = pd.read_stata(source.in_memory(), convert_categoricals=False)
    try:
        as_written, metadata = read()
    except (UnicodeError, pyreadstat.ReadstatError):
        # Older files do not name their encoding, and pandas takes them for Latin-1 too.
        as_written, metadata = read(encoding="ISO-8859-1")
    names = dict(zip(as_written, frame, strict=True))
    n_declared = {
        names[name]: int(as_written[name].isin(codes).sum())
        for name, codes in metadata.missing_user_values.items()
    }
    labels = {names[name]: each for name, each in metadata.variable_value_labels.items()}
    return _labelled_grid(source, frame, labels, n_declared, options, remembered)


def _labelled_grid(
    source: Source,
    frame: pd.DataFrame,
    labels_by_column: dict[str, Labels],
    n_declared: dict[str, int],
    options: ReadOptions,
    remembered: Remembered,
) -> Grid:
    """Apply the value labels to a frame, and return it as a grid.

    `n_declared` counts each column's cells that the file declares missing.
    """
    notes = [
        f"Column {quoted(name)}: {counted(count, 'cell')} that the file declares missing "
        "read as blank."
        for name, count in n_declared.items()
        if count
    ]
    categorical, settled = [], {}
    # A few new rows may all have labels, or none, so the run's own table decides.
    learnt = {name_key(name): form for name, form in remembered.value_labels.items()}
    for name, labels in labels_by_column.items():
        column = frame[name]
        no_answers = [code for code, label in labels.items() if _is_no_answer(label, options)]
        is_answer = ~column.isin(no_answers)
        usual = "categories" if _are_categories(column[is_answer], labels) else "numbers"
        settled["value_labels", name] = form = learnt.get(name_key(name), usual)
        if form == "categories" or not remembered.rules.partial_value_labels:
            frame[name] = _with_labels(column, labels)
            categorical.append(name)
            continue
        if not is_answer.all():
            meanings = listed([labels[code] for code in column[~is_answer].unique()])
            n_cells = counted(int((~is_answer).sum()), "cell")
            notes.append(f"Column {quoted(name)}: {n_cells} labelled {meanings} read as blank.")
            # As objects, or a blank would turn long ids into floats.
            frame[name] = column.astype(object).where(is_answer, None)
        if codes := sorted(labels.keys() & set(column[is_answer].unique().tolist())):
            meanings = ", ".join(f"{c:.15g} is {quoted(labels[c])}" for c in codes[:_MOST_LISTED])
            notes.append(
                f"Column {quoted(name)} was read as numbers, since only some of its values have "
                f"labels: {meanings}."
            )
    if categorical:
        notes.append(f"The value labels of {listed(categorical)} are the categories.")
    grid = frame_grid(frame, source.name)
    grid.notes += notes
    grid.settled = settled
    return grid


def _is_no_answer(label: str, options: ReadOptions) -> bool:
    """Return whether a value label, such as "Refused", means that the value is missing."""
    text = label.strip().lower()
    if name_key(label) in map(name_key, options.missing):
        return True
    # As the label of a number, "none" means zero of something.
    return text in MISSING_MARKERS - {"", "none", "nil"} or bool(_NO_ANSWER.fullmatch(text))


def _are_categories(column: pd.Series, labels: Labels) -> bool:
    """Return whether most distinct values have labels, and those cover nearly all rows."""
    counts = column.value_counts()
    if counts.empty or not pd.api.types.is_numeric_dtype(column):
        return True
    is_labelled = counts.index.isin(list(labels))
    share_of_rows = counts[is_labelled].sum() / counts.sum()
    return bool(is_labelled.mean() > 0.5 and share_of_rows >= _LEAST_SHARE_LABELLED)


def _with_labels(column: pd.Series, labels: Labels) -> pd.Categorical:
    """Codes that share a label become one category, and a code with no label stays as it is."""
    coded = pd.Categorical(column)
    merged, categories = pd.Index([labels.get(code, code) for code in coded.categories]).factorize()
    return pd.Categorical.from_codes(np.append(merged, -1)[coded.codes], categories)
