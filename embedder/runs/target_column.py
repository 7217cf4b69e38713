"""A categorical column of a run that has a target: its figures, and its three views."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from embedder.errors import EmbedderError
from embedder.network.encoding.target import Target
from embedder.network.families import Family
from embedder.runs.arrays import TargetArrays
from embedder.runs.column import Column
from embedder.runs.manifest import VIEWS, TargetFacts, View
from embedder.stats.pca import procrustes
from embedder.tables.reading import label_key


@dataclass(frozen=True, eq=False)
class TargetColumn(Column):
    views = VIEWS

    facts: TargetFacts
    arrays: TargetArrays
    target: Target
    importance: float
    chosen_output: int | None = None

    @property
    def family(self) -> Family:
        return self.target.family

    def of_class(self, label: str | None) -> Self:
        """The same column, with its figures and names about this class of the target."""
        if label is None:
            return self
        classes = self.target.class_labels if self.target.n_outputs > 1 else ()
        keys = [label_key(own, keep_case=False) for own in classes]
        if label_key(label, keep_case=False) not in keys:
            way = (
                f"Choose one of: {', '.join(classes)}."
                if classes
                else "Only a multiclass run has a choice."
            )
            raise EmbedderError(f"'{self.target.name}' has no class '{label}' to choose. {way}")
        found = (
            classes.index(label)
            if label in classes
            else keys.index(label_key(label, keep_case=False))
        )
        # The findings that a copy to share holds are about the usual class.
        facts = self.facts.model_copy(update={"findings": None})
        return replace(self, facts=facts, chosen_output=found)

    @property
    def weights(self) -> np.ndarray:
        """Each category's summed weight or exposure, or else its rows."""
        return self.arrays.weights if self.target.is_weighted else self.arrays.counts

    @property
    def cell_weights(self) -> np.ndarray:
        return self.arrays.cell_weights if self.target.is_weighted else self.arrays.cell_rows

    @property
    def means(self) -> np.ndarray:
        """(n, n_outputs): the mean target, or the share of the second or of each class."""
        return self.arrays.means

    @property
    def added_share(self) -> float:
        """The network gives a parent's part to its children. The tests on the rows do not."""
        by_rows = self.facts.evidence.adds_share
        return max(by_rows, self.importance / (1 + max(0.0, self.importance)))

    @property
    def prominence(self) -> float:
        """By what it says alone, and what it adds to the others."""
        return self.added_share + max(0.0, self.facts.association_share or 0.0)

    @property
    def orientation(self) -> np.ndarray:
        return self.means[:, -1]

    def noise(self, view: View) -> np.ndarray | None:
        noise = {"effect": self.arrays.effect_noise, "pattern": self.arrays.pattern_noise}.get(view)
        if noise is None or np.isnan(noise).any():
            return None
        return noise.astype(np.float64) * self.target.spread

    def vectors_with_neutral(self, view: View) -> np.ndarray:
        """Effect and pattern are in the target's units, its log, or log-odds."""
        if view not in VIEWS:
            raise EmbedderError(f"There is no view '{view}'. Choose one of: {', '.join(VIEWS)}.")
        if view == "weights":
            return np.hstack(list(self.arrays.embedding))
        stored = self.arrays.effect if view == "effect" else self.arrays.pattern
        vectors = stored.astype(np.float64) * self.target.spread
        return np.vstack([vectors, np.average(vectors, axis=0, weights=self.weights)])

    def fold_vectors(self, view: View) -> np.ndarray:
        """(n + 1, n_folds, n_axes): as `vectors_with_neutral`, from each fold's network."""
        whole, arrays = self.vectors_with_neutral(view), self.arrays
        if view == "weights":
            members = arrays.embedding[:, :-1]
            own = np.stack(
                [
                    np.hstack([procrustes(matrix, member, self.weights) for member in members])
                    for matrix in arrays.fold_embedding.transpose(1, 0, 2)
                ],
                axis=1,
            )
        else:
            own = (
                arrays.fold_effect if view == "effect" else arrays.fold_pattern
            ) * self.target.spread
        return np.vstack([own, np.broadcast_to(whole[-1], (1, *own.shape[1:]))])
