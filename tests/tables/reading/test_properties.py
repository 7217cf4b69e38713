"""Random tables in random forms read back the same; mangled files give a result or an error."""

import csv
import gzip
import io
import json
import random
import zipfile
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from embedder.errors import EmbedderError
from embedder.tables.reading import read_table
from embedder.tables.roles import inspect_table
from tests.paths import FIXTURES

LABELS = ["NA", "007", "a, b", "x;y", 'say "hi"', "two\nlines", "a|b", "#1", "Oslo", ""]
LOCAL_LABEL = {"cp1252": "Köln", "cp932": "東京", "gb18030": "北京"}
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
ABOVE = [[], [["Yearly sales"], []], [["# from the tills"]], [["1", "2", "3"]]]
BELOW = [[], [[], ["Source: the tills"]], [["* before tax"]]]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def number_writer(rng):
    decimal, thousands = rng.choice([".,", ",.", ", ", ".'", (".", ""), (",", "")])
    dress, negative = rng.choice(["{}", "${}", "{} %", "{} EUR"]), rng.choice(["-{}", "({})"])

    def write(number):
        if np.isnan(number):
            return rng.choice(["", "-", "n/a", "#N/A"])
        digits = f"{abs(number):,.2f}".translate({ord("."): decimal, ord(","): thousands})
        return (negative if number < 0 else "{}").format(dress.format(digits))

    return write


@seeded
@given(st.integers(0, 2**32))
# Two rows under a numbering, where only times with AM show which row is the header.
@example(30_000)
def test_any_combination_of_forms_reads_back(seed):
    rng = random.Random(seed)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", *LOCAL_LABEL])
    n_rows = rng.randint(2, 30)
    labels = rng.choices([*LABELS, LOCAL_LABEL.get(encoding, "Köln 東京")], k=n_rows)
    numbers = [rng.choice([np.nan, *[rng.randint(-(10**8), 10**8) / 100] * 5]) for _ in labels]
    days = [datetime(2020, 1, 1) + timedelta(rng.randrange(2000)) for _ in labels]
    days[rng.randrange(n_rows)] = datetime(2021, 3, 25)
    write_number, date_form = number_writer(rng), rng.choice(DATE_FORMS)
    date_form += rng.choice(["", " %H:%M", " %I:%M:%S %p", " %H:%M:%S +02:00"])
    rows = [
        [label, write_number(number), day.strftime(date_form)]
        for label, number, day in zip(labels, numbers, days, strict=True)
    ]
    rows.insert(rng.randrange(n_rows), [])
    names = ["length (cm)/a.b", "amount", "day"]
    lines = [*rng.choice(ABOVE), [f" {name}" for name in names], *rows, *rng.choice(BELOW)]
    width = rng.choice([0, 3, 5])
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ).writerows(line + [""] * (width - len(line)) for line in lines)
    data = text.getvalue().replace("\r\n", rng.choice(["\n", "\r\n", "\r"])).encode(encoding)

    table = read_table(
        rng.choice([bytes, gzip.compress])(data),
        encoding=encoding if encoding in LOCAL_LABEL else None,
    )

    assert table.columns == names
    assert list(pd.Series(table.labels(names[0])).astype("str").fillna("")) == labels
    assert_array_equal(table.numbers("amount"), numbers)
    assert_array_equal(table.dates("day"), np.array(days, dtype="datetime64[s]"))


def sound_files():
    files = [p.read_bytes() for p in sorted(FIXTURES.glob("inputs/*.csv"))]
    frame = pd.DataFrame({"a": ["x", "y"], "b": [1.5, 2], "c": pd.to_datetime(["2024", "2025"])})
    workbook, archive = io.BytesIO(), io.BytesIO()
    frame.to_excel(workbook)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("table.csv", files[0])
    old_workbook = (FIXTURES / "inputs/old-excel.xls").read_bytes()
    packed = gzip.compress(files[0], mtime=0)
    return [
        *files,
        packed,
        archive.getvalue(),
        workbook.getvalue(),
        frame.to_parquet(),
        old_workbook,
    ]


SOUND_FILES = sound_files()
SPLINTERS = [b"", b'"', b"\n", b",", b";", b"\0", b"\xff", b"#", b"-", b"9e99", b"Total", b" "]


def is_read_when_mangled(rng):
    data = bytearray(rng.choice(SOUND_FILES))
    for _ in range(rng.randint(1, 6)):
        start = rng.randrange(len(data) + 1)
        splinter = rng.choice([*SPLINTERS, rng.randbytes(1)])
        data[start : start + rng.choice([0, len(splinter), len(splinter), 60])] = splinter
    try:
        table = read_table(bytes(data))
    except EmbedderError:
        return False
    assert table.to_frame().shape == (len(table), len(table.columns))
    for name in table.columns:
        for read in (table.labels, table.numbers, table.dates):
            with suppress(EmbedderError):
                assert len(read(name)) == len(table)
    with suppress(EmbedderError):
        document = inspect_table(table, target=table.columns[-1])
        assert json.loads(json.dumps(document, allow_nan=False))["rows"] == len(table)
    return True


def test_most_mangled_files_are_read_and_the_others_give_an_embedder_error():
    n_read = sum(is_read_when_mangled(random.Random(seed)) for seed in range(120))
    assert 70 <= n_read <= 105
