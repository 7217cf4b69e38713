"""Suggests roles for targets of the corpus, and lists all that the suggestions decide.

Each table gives up to three targets: the suggested one, and others drawn at random from its
numbers and its columns of two values. Nothing here knows the right answer, so read the list.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks.corpus import as_csv, corpus_tables
from benchmarks.printing import print_header, print_row
from embedder import EmbedderError, read_table
from embedder.tables.reading import Table
from embedder.tables.roles import assign_roles, profile_columns, suggest_target
from embedder.tables.roles.decisions import Decision

N_TARGETS = 3


def targets_of(table: Table) -> list[str]:
    profiles = profile_columns(table)
    possible = [p.name for p in profiles if p.role == "numeric" or p.distinct == 2]
    drawn = map(str, np.random.default_rng(0).permutation(possible))
    return list(dict.fromkeys(filter(None, [suggest_target(table, profiles), *drawn])))[:N_TARGETS]


def decisions() -> Iterator[tuple[str, str, tuple[Decision, ...]]]:
    """Yield the table, the target and the decisions, wherever there is something to train."""
    for name, frame in corpus_tables():
        table = read_table(as_csv(frame))
        for target in targets_of(table):
            try:
                yield name, target, assign_roles(table, target).decisions
            except EmbedderError:
                continue


def main() -> None:
    n_targets, kinds, listed = 0, Counter[str](), set[tuple[str, str]]()
    print_header("Table", "Target", "Kind", "Decision")
    for name, target, decided in decisions():
        n_targets += 1
        for decision in decided:
            if (name, decision.fact) not in listed:
                listed.add((name, decision.fact))
                kinds[decision.kind] += 1
                print_row(name, target, decision.kind, decision.fact)
    print_header(f"Over {n_targets:,} targets", "Decisions")
    for kind, count in kinds.most_common():
        print_row(kind, count)


if __name__ == "__main__":
    main()
