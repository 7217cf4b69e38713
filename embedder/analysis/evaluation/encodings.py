"""Four ways to turn categories into numbers, each fitted only on one fold's training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from embedder.network.encoding.categories import Categories, LabelCounter
from embedder.runs import TargetRun, features
from embedder.runs.features import FEATURE_VIEW
from embedder.tables.reading import Table, label_key

CODES = "integer codes"
ONE_HOT = "one-hot"
TARGET = "target encoding"
EMBEDDINGS = "embeddings"
ENCODINGS = (CODES, ONE_HOT, TARGET, EMBEDDINGS)

Matrix: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True)
class Encodings:
    """The features of one fold. Matrices come in pairs: for the training rows and for the test
    rows.
    """

    run: TargetRun
    tables: tuple[Table, Table]
    orders: Mapping[str, Sequence[str]]

    @cached_property
    def columns(self) -> list[Categories]:
        """Each column's categories, counted again because the run's leave out its early-stopping
        rows.
        """
        training, columns = self.tables[0], []
        for column in self.run.manifest.encoder.categorical:
            tally = LabelCounter(column.name, column.source, column.part, column.keep_case)
            tally.add(training, np.ones(len(training), bool))
            columns.append(tally.categories())
        return columns

    @cached_property
    def codes(self) -> list[np.ndarray]:
        return [np.column_stack([c.encode(table) for c in self.columns]) for table in self.tables]

    @cached_property
    def numbers(self) -> list[np.ndarray]:
        """The numeric columns, standardised and passed through arcsinh to draw in long tails."""
        matrices = []
        for table in self.tables:
            features = [np.empty((len(table), 0))]
            for scale in self.run.manifest.encoder.numeric:
                values = table.numbers(scale.name)
                standard = (np.nan_to_num(values, nan=scale.fill) - scale.centre) / scale.spread
                features.append(np.arcsinh(standard))
                if scale.flags_blanks:
                    features.append(np.isnan(values))
            matrices.append(np.column_stack(features).astype(np.float32))
        return matrices

    def n_features(self, encoding: str) -> int:
        """Return an encoding's number of features without building its matrix, which may be too
        large.
        """
        widths = {
            CODES: len(self.columns),
            ONE_HOT: sum(map(len, self.columns)),
            TARGET: len(self.columns) * self.run.manifest.encoder.target.n_outputs,
            EMBEDDINGS: sum(
                features.width(column, FEATURE_VIEW) for column in self.run.embedded.values()
            ),
        }
        return widths[encoding] + self.numbers[0].shape[1]

    def matrices(self, encoding: str) -> list[Matrix]:
        """Return the encoded categorical columns, without the numeric ones. One-hot is sparse."""
        if encoding == ONE_HOT:
            known = [np.arange(len(column)) for column in self.columns]
            encoder = OneHotEncoder(categories=known, handle_unknown="ignore", dtype=np.float32)
            return [sparse.csr_array(encoder.fit_transform(codes)) for codes in self.codes]
        build = {CODES: self._integer_codes, TARGET: self._target_means, EMBEDDINGS: self._vectors}
        training, test = build[encoding]()
        # All columns share one factor, so that KNN sees that some of them matter more than others.
        factor = np.sqrt(len(self.columns) / max(training.var(axis=0).sum(), 1e-30))
        return [((m - training.mean(axis=0)) * factor).astype(np.float32) for m in (training, test)]

    def _integer_codes(self) -> list[np.ndarray]:
        ranks = [label_ranks(column, self.orders.get(column.name, ())) for column in self.columns]
        matrices = [
            np.column_stack([rank[codes[:, position]] for position, rank in enumerate(ranks)])
            for codes in self.codes
        ]
        scaler = StandardScaler().fit(matrices[0])
        return [scaler.transform(matrix) for matrix in matrices]

    def _target_means(self) -> list[np.ndarray]:
        """Return the target encoding.

        It is cross-fitted, as the vectors are, so that no training row's feature holds its own
        target.
        """
        target = self.run.manifest.encoder.target
        values = target.family.scale(target.read(self.tables[0]))
        folds = KFold(5, shuffle=True, random_state=self.run.manifest.settings.seed)
        encoder = TargetEncoder(
            target_type="auto" if target.family.is_share else "continuous", cv=folds
        )
        training, test = self.codes
        return [encoder.fit_transform(training, values), encoder.transform(test)]

    def _vectors(self) -> list[np.ndarray]:
        folds = features.own_folds(self.run, self.tables[0]), None
        return [
            np.hstack(
                features.vector_features(self.run, table, FEATURE_VIEW, row_folds), dtype="f8"
            )
            for table, row_folds in zip(self.tables, folds, strict=True)
        ]


def label_ranks(column: Categories, order: Sequence[str]) -> np.ndarray:
    """Return each category's rank, and one more for unseen labels, which go in the middle.

    The labels in `order` come first, and the rest follow in their sorted order.
    """
    keys = (label_key(label, column.keep_case) for label in order)
    declared = [column.code_by_key[key] for key in keys if key in column.code_by_key]
    ranks = np.argsort(list(dict.fromkeys([*declared, *range(len(column))])))
    return np.append(ranks, (len(column) - 1) / 2)
