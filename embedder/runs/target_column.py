"""A categorical column of a run that has a target: its figures, and its learned views."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from embedder.errors import EmbedderError
from embedder.network.encoding.target import Target
from embedder.network.families import Family
from embedder.runs.arrays import TargetArrays
from embedder.runs.column import Column
from embedder.runs.facts import VIEWS, TargetFacts, View
from embedder.stats.pca import procrustes
from embedder.tables.reading import label_key


@dataclass(frozen=True, eq=False)
class TargetColumn(Column):
    """An embedded column, with the target's figures for each of its categories."""

    facts: TargetFacts
    arrays: TargetArrays
    target: Target
    importance: float
    chosen_output: int | None = None

    @property
    def own_views(self) -> tuple[View, ...]:
        return VIEWS

    @property
    def family(self) -> Family:
        return self.target.family

    def of_class(self, label: str | None) -> Self:
        """Return the same column, with its figures and names about this class of the target."""
        if label is None:
            return self
        classes = self.target.class_labels if self.target.n_outputs > 1 else ()
        keys = [label_key(name, keep_case=False) for name in classes]
        if label_key(label, keep_case=False) not in keys:
            way = (
                f"Choose one of: {', '.join(classes)}."
                if classes
                else "Only a multiclass run has a choice."
            )
            raise EmbedderError(f"'{self.target.name}' has no class '{label}' to choose. {way}")
        output = (
            classes.index(label)
            if label in classes
            else keys.index(label_key(label, keep_case=False))
        )
        # The findings that a copy to share holds are about the usual class.
        facts = self.facts.model_copy(update={"findings": None})
        return replace(self, facts=facts, chosen_output=output)

    @property
    def weights(self) -> np.ndarray:
        """Each category's summed weight or exposure, or else its number of rows."""
        return self.arrays.weights if self.target.is_weighted else self.arrays.counts

    @property
    def cell_weights(self) -> np.ndarray:
        return self.arrays.cell_weights if self.target.is_weighted else self.arrays.cell_rows

    @property
    def means(self) -> np.ndarray:
        """Each category's mean target, as (n_categories, n_outputs).

        For classes, that is the share of the second of two, or the share of each of several.
        """
        return self.arrays.means

    @property
    def is_idle(self) -> bool:
        return not self.is_readable and self.facts.association in ("none", None)

    @property
    def added_share(self) -> float:
        """The share of the variation left by the other inputs that this column explains.

        It is the larger of two estimates, because the network credits a parent column's effect to
        its children, and the tests on the rows do not.
        """
        by_rows = self.facts.evidence.adds_share
        return max(by_rows, self.importance / (1 + max(0.0, self.importance)))

    @property
    def prominence(self) -> float:
        """The share that the column explains alone, plus the share that it adds to the others."""
        return self.added_share + max(0.0, self.facts.association_share or 0.0)

    @property
    def orientation(self) -> np.ndarray:
        return self.means[:, -1]

    @property
    def held_equal(self) -> tuple[str, ...]:
        return self.facts.held_equal

    def noise(self, view: View) -> np.ndarray | None:
        if view == "profile":
            return super().noise(view)
        noise = {"effect": self.arrays.effect_noise, "pattern": self.arrays.pattern_noise}.get(view)
        if noise is None or np.isnan(noise).any():
            return None
        return noise.astype(np.float64) * self.target.spread

    def vectors_with_neutral(self, view: View) -> np.ndarray:
        """Return the view's vectors, and a last one for unseen labels.

        The effect and pattern views are in the target's units, its log, or log-odds.
        """
        if self.resolved(view) == "profile":
            return super().vectors_with_neutral(view)
        if view == "weights":
            return np.hstack(list(self.arrays.embedding))
        stored = self.arrays.effect if view == "effect" else self.arrays.pattern
        vectors = stored.astype(np.float64) * self.target.spread
        return np.vstack([vectors, np.average(vectors, axis=0, weights=self.weights)])

    def fold_vectors(self, view: View) -> np.ndarray:
        """Return `vectors_with_neutral` from each fold's network, as (n + 1, n_folds, n_axes).

        A category of one row is unseen to the network that left the row out. It gets the vector of
        an unseen category, so that the next model can learn what such rows are like.
        """
        whole, arrays = self.vectors_with_neutral(view), self.arrays
        if view == "weights":
            members = arrays.embedding[:, :-1]
            by_fold = np.stack(
                [
                    np.hstack([procrustes(matrix, member, self.weights) for member in members])
                    for matrix in arrays.fold_embedding.transpose(1, 0, 2)
                ],
                axis=1,
            )
        else:
            by_fold = (
                arrays.fold_effect if view == "effect" else arrays.fold_pattern
            ) * self.target.spread
        # An axis of noise is stored as a constant, and trees would split on the least departure.
        unseen = np.where(np.ptp(by_fold, axis=0) > 0, whole[-1], by_fold[0])
        return np.vstack([np.where((self.counts > 1)[:, None, None], by_fold, unseen), [unseen]])
