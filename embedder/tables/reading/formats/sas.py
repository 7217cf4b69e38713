"""Reads SAS data sets and transport files with pyreadstat, which leaves out deleted rows.

SAS stores dates and times as numbers, and only a column's format tells them from other numbers.
pyreadstat knows few such formats and takes 48 hours for midnight, so they are converted here.
"""

import re
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from embedder.tables.reading.formats.dataframes import frame_grid
from embedder.tables.reading.formats.decoding import Encoding
from embedder.tables.reading.formats.durations import clock_texts
from embedder.tables.reading.formats.grid import Grid
from embedder.tables.reading.formats.sources import Source
from embedder.tables.reading.options import ReadOptions, Remembered, refusal

_DATE_FORMAT = re.compile(
    r"DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|NENGO|MINGUO|YEAR|YYMON|WEEKDAY"
    r"|WEEK[UVW]|(WEEK|WORD)DAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?"
    r"|([BE]|IS)8601DA|NLDATE[A-Z]*|EURDF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)
_DATETIME_FORMAT = re.compile(
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|([BE]|IS)8601(D[NTXZ]|LX)"
    r"|NLDATM[A-Z]*|EURDFDT"
)
_TIME_FORMAT = re.compile(r"TIME|TIMEAMPM|TOD|HHMM|([BE]|IS)8601TM")
_SECONDS_IN_A_DAY = 86_400
# The years 1 and 9999, in seconds from SAS's first day.
_FIRST_SECOND, _LAST_SECOND = -61_819_977_600, 253_717_919_999
_SECONDS_BEFORE_1970 = 315_619_200
# This encoding gives each byte a character, so the text can be decoded again.
_LOSSLESS = "ISO-8859-1"
# In these, pyreadstat holds back each text's last letter for an accent that may follow it.
_LOSES_LAST_LETTER = ("WINDOWS-1255", "WINDOWS-1258")


def sas_grid(source: Source, options: ReadOptions, remembered: Remembered) -> Grid:
    import pyreadstat

    if not remembered.rules.sas_by_pyreadstat:
        return _read_by_pandas(source)
    read = partial(pyreadstat.read_sas7bdat, disable_datetime_conversion=True)
    try:
        frame, metadata = read(source.in_memory())
        if (encoding := metadata.file_encoding) in _LOSES_LAST_LETTER:
            frame, metadata = read(source.in_memory(), encoding=_LOSSLESS)
            return frame_grid(_decoded(_with_dates(frame, metadata), encoding)[0], source.name)
    except (UnicodeError, pyreadstat.ReadstatError):
        # pyreadstat refuses some encodings, such as those of older Macs.
        grid = _read_by_pandas(source)
        grid.notes.append(
            "If rows were deleted from this file, they may have been read too. To be sure, save a "
            "copy from SAS in UTF-8."
        )
        return grid
    return frame_grid(_with_dates(frame, metadata), source.name)


def _read_by_pandas(source: Source) -> Grid:
    frame = pd.read_sas(source.in_memory(), format="sas7bdat", encoding="infer")
    return frame_grid(frame, source.name)


def transport_grid(source: Source, options: ReadOptions, remembered: Remembered) -> Grid:
    """Read a SAS transport file.

    The format does not name its encoding. Text that is not UTF-8 is taken to be in the run's
    encoding, or else in SAS's usual one.
    """
    import pyreadstat

    converts_dates = remembered.rules.sas_transport_dates
    frame: Any
    frame, metadata = pyreadstat.read_xport(
        source.in_memory(), encoding=_LOSSLESS, disable_datetime_conversion=converts_dates
    )
    if converts_dates:
        frame = _with_dates(frame, metadata)
    candidates = ["utf-8", remembered.encoding or "windows-1252", "windows-1252", "latin-1"]
    for encoding in [options.encoding] if options.encoding else candidates:
        try:
            frame, accented = _decoded(frame, encoding)
            break
        except UnicodeError:
            continue
    else:
        fact = f"{source.name} has bytes that are not {encoding} text."
        raise refusal(fact, encoding="Set another encoding")
    grid = frame_grid(frame, source.name)
    grid.encoding = encoding if accented else None
    if encoding not in ("utf-8", options.encoding):
        grid.notes += Encoding(encoding, accented[:5]).notes()
    return grid


def _decoded(frame: Any, encoding: str) -> tuple[Any, tuple[str, ...]]:
    """Decode a losslessly read frame in its true encoding, and also return its non-ASCII texts."""
    columns = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    values = [*frame, *(value for name in columns for value in frame[name].unique())]
    accented = (text for text in values if isinstance(text, str) and not text.isascii())
    decoded = {text: text.encode(_LOSSLESS).decode(encoding) for text in accented}
    for name in columns if decoded else ():
        frame[name] = frame[name].map(lambda value: decoded.get(value, value))
    return frame.rename(columns=decoded), tuple(decoded.values())


def _with_dates(frame: Any, metadata: Any) -> pd.DataFrame:
    """Convert the columns whose SAS format is that of a date or a time."""
    for name, written in metadata.original_variable_types.items():
        if metadata.readstat_variable_types[name] == "string":
            continue
        format_name, numbers = (written or "").upper().rstrip("0123456789."), frame[name]
        if _DATE_FORMAT.fullmatch(format_name):
            frame[name] = _moments(numbers, _SECONDS_IN_A_DAY)
        elif _DATETIME_FORMAT.fullmatch(format_name):
            frame[name] = _moments(numbers)
        elif _TIME_FORMAT.fullmatch(format_name):
            # TOD also shows the time of a whole date and time.
            is_dated = format_name == "TOD" and numbers.abs().max() > _SECONDS_IN_A_DAY
            seconds = pa.array(numbers, pa.float64(), from_pandas=True)
            frame[name] = _moments(numbers) if is_dated else clock_texts(seconds).to_pandas()
    return frame


def _moments(numbers: pd.Series, seconds_in_unit: int = 1) -> pd.Series:
    """Convert days or seconds since 1960 to timestamps, if all are in the years 1 to 9999."""
    seconds = numbers.astype(float) * seconds_in_unit
    if not seconds.dropna().between(_FIRST_SECOND, _LAST_SECOND).all():
        return numbers
    milliseconds = ((seconds - _SECONDS_BEFORE_1970) * 1000).round()
    return pd.Series(milliseconds.to_numpy().astype("datetime64[ms]"))
