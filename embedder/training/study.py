"""Summarises, while the rows are still at hand, all that the pages will need from them."""

from collections.abc import Iterator

import numpy as np

from embedder.network.spec import Rows
from embedder.network.weights import Weights
from embedder.reading import Table
from embedder.run.manifest import ColumnFacts
from embedder.training import breakdowns
from embedder.training.preparation import Prepared
from embedder.training.relations import Relations, relate
from embedder.training.signal import Evidence, input_spans
from embedder.training.swapping import Swapper
from embedder.training.views import study_views


def _swapper(
    weights: Weights, spans: dict[str, slice], at: int, relations: Relations, rows: Rows
) -> Swapper:
    moved = np.zeros(weights.kernels[0].shape[1], bool)
    for name in (list(spans)[at], *relations.determines):
        moved[spans[name]] = True
    carriers = rows[relations.example]
    unknown = relations.example < 0
    carriers.codes[unknown] = [table.shape[1] - 1 for table in weights.embeddings]
    carriers.numbers[unknown] = 0
    carriers.codes[:, at] = np.arange(len(carriers))
    return Swapper(weights, moved, carriers)


def study_columns(
    sample: Table, prepared: Prepared, weights: Weights, evidence: dict[str, Evidence]
) -> Iterator[tuple[ColumnFacts, dict[str, np.ndarray]]]:
    encoder, spans = prepared.encoder, input_spans(prepared.encoder, weights)
    ranked = sorted(evidence, key=lambda name: -evidence[name].rise)
    rows = prepared.rows[prepared.studied]
    codes = {c.name: rows.codes[:, at].copy() for at, c in enumerate(encoder.categorical)}
    numbers = {s.name: sample.numbers(s.name)[prepared.studied] for s in encoder.numeric}
    levels = {c.name: breakdowns.category_levels(c, codes[c.name]) for c in encoder.categorical}
    levels |= {name: breakdowns.number_levels(name, values) for name, values in numbers.items()}

    for at, column in enumerate(encoder.categorical):
        counts = prepared.problem.counts[at]
        n_related = max(20_000, 50 * len(column))
        relations = relate(
            column.name,
            len(column),
            {name: values[:n_related] for name, values in codes.items()},
            {name: values[:n_related] for name, values in numbers.items()},
            ranked,
        )
        swapper = _swapper(weights, spans, at, relations, rows)
        views = study_views(swapper, at, counts, rows)
        others = [
            levels[name]
            for name in ranked
            if name not in (column.name, *relations.determines) and len(levels[name].rows) > 1
        ][: breakdowns.MAX_COLUMNS]
        facts = ColumnFacts(
            width=weights.embeddings[at].shape[-1],
            n_effect_axes=views.effect.shape[1],
            n_pattern_axes=views.pattern.shape[1],
            signal=evidence[column.name].signal,
            stability=views.stability,
            determines=relations.determines,
            companions=tuple(relations.typical),
            breakdowns=tuple(other.breakdown for other in others),
        )
        typical = np.column_stack([np.empty((len(column), 0)), *relations.typical.values()])
        yield (
            facts,
            {
                "embedding": weights.embeddings[at],
                "counts": counts,
                "means": prepared.means[at],
                "level": views.level,
                "effect": views.effect,
                "pattern": views.pattern,
                "companions": typical.astype(np.float32),
                "breakdown": breakdowns.fit_breakdown(swapper, views.effect, counts, others, rows),
            },
        )
