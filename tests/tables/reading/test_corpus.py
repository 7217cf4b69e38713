"""Real, clean tables come back with all their rows."""

import random
from itertools import islice

import pytest

from benchmarks.corpus import as_csv, corpus_tables, small_table_names
from embedder import read_table

# In each of these, many rows share their blanks and have a small count that equals some sum.
WITH_SHARED_BLANKS = [
    "causaldata/nhefs",
    "causaldata/thornton_hiv",
    "medicaldata/covid_testing",
    "mosaicData/HELPmiss",
    "mosaicData/HELPrct",
    "openintro/ames",
    "sampleSelection/nlswork",
    "survival/pbcseq",
    "wooldridge/big9salary",
    "wooldridge/fertil2",
    "wooldridge/mathpnl",
    "wooldridge/school93_98",
]


def rows_and_questions(frame):
    table = read_table(as_csv(frame))
    return len(table), [n for n in table.notes if getattr(n, "kind", "") == "doubtful-totals"]


@pytest.mark.parametrize("name", WITH_SHARED_BLANKS)
def test_rows_that_share_their_blanks_are_no_totals(name):
    ((_, frame),) = corpus_tables([name])
    assert rows_and_questions(frame) == (len(frame), [])


def test_a_sample_of_the_corpus_loses_no_row_and_draws_no_question():
    names = small_table_names()
    random.Random(0).shuffle(names)
    tables = dict(islice(corpus_tables(names), 60))
    assert {name: rows_and_questions(frame) for name, frame in tables.items()} == {
        name: (len(frame.dropna(how="all")), []) for name, frame in tables.items()
    }
