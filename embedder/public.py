"""The public `Run`."""

import warnings
from typing import Any, Self

import pandas as pd

from embedder.analysis.findings import findings
from embedder.analysis.profiles import profile_table
from embedder.reading import Table
from embedder.run import DEFAULT_VIEW, StoredRun, View, new_rows


class Run(StoredRun):
    """A trained model with its vectors. Get one from `train` or `load`.

    Public: id, task, target, columns, metrics, baseline, notes, save, and the methods below
    that docs/python.md lists. The rest is internal.
    """

    @classmethod
    def of(cls, run: StoredRun) -> Self:
        return cls(run.manifest, run.arrays, run.annotations)

    def summary(self) -> dict[str, Any]:
        """What `embedder show --json` prints."""
        return {
            "id": self.id,
            "target": self.target,
            "task": self.task,
            "rows": self.manifest.n_rows,
            "where": [str(condition) for condition in self.manifest.roles.where],
            "metrics": self.metrics,
            "baseline": self.baseline,
            "beats_guessing": self.manifest.scores.beats_guessing,
            "notes": self.notes,
            "columns": {
                name: {
                    "categories": len(column),
                    "association": column.facts.association,
                    "signal": column.facts.signal,
                    "stability": column.facts.stability["effect"],
                    "replication": column.facts.replication["effect"],
                    "importance": column.importance,
                    "determines": list(column.facts.determines),
                    "held_equal": list(column.facts.held_equal),
                    "findings": findings(column),
                }
                for name, column in self.embedded.items()
            },
        }

    def vectors(self, column: str, view: View = DEFAULT_VIEW) -> pd.DataFrame:
        """A row for each category, indexed by its label, with columns v1, v2, ..."""
        found = self.column(column)
        vectors = found.vectors(view)
        return pd.DataFrame(
            vectors,
            index=pd.Index(found.labels, name="category"),
            columns=[f"v{axis + 1}" for axis in range(vectors.shape[1])],
        )

    def profile(self, column: str, across: str | None = None) -> pd.DataFrame:
        """Each category's rows and plain mean beside its figure with the other inputs held equal.

        With `across`, the same for each level of that other column.
        """
        return profile_table(self.column(column), across)

    def predict(self, data: Any, *, mean: bool = False) -> pd.DataFrame:
        """`prediction` for each row, and `probability_<class>` for classes.

        `data` is whatever `read_table` takes. Unseen categories and new blanks get a neutral
        value, and are counted in a warning, as are numbers outside the training range. A log
        target's predictions are typical values; with `mean` they are means, which add up.
        """
        table = self.read(data)
        return self._noted(new_rows.predictions(self, table, mean=mean), table, data, None)

    def transform(self, data: Any, view: View = new_rows.FEATURE_VIEW) -> pd.DataFrame:
        """Each categorical column replaced by its vector, with the numeric columns after them."""
        table = self.read(data)
        return self._noted(new_rows.features(self, table, view), table, data, view)

    def _noted(
        self, result: pd.DataFrame, table: Table, data: Any, view: View | None
    ) -> pd.DataFrame:
        for note in new_rows.describe_surprises(new_rows.count_surprises(self, table, view)):
            warnings.warn(note, stacklevel=3)
        if isinstance(data, pd.DataFrame):
            result.index = data.index
        return result
