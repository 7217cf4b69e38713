"""The sample of rows on which the diagnostics run, with every input column in one form."""

from collections.abc import Callable, Iterable

import numpy as np

from embedder.network.encoding.encoder import Encoder
from embedder.network.specification import Rows
from embedder.network.weights import Weights
from embedder.training.ranges import upper_edges
from embedder.training.threads import in_threads

# This is fine enough to show that a category keeps to a part of a number's range.
N_BINS = 16
MIN_ROWS = 100_000
ROWS_PER_CATEGORY = 50


def in_turns(
    outputs: Callable[[int, slice], np.ndarray], n_rows: int, n_members: int
) -> np.ndarray:
    """Predict row i with member i mod n_members, so that a mean over rows is the ensemble's."""
    turns = [slice(member, n_rows, n_members) for member in range(n_members)]
    parts = in_threads(lambda member: outputs(member, turns[member]), range(n_members))
    merged = np.empty((n_rows, parts[0].shape[1]), np.float32)
    for turn, part in zip(turns, parts, strict=True):
        merged[turn] = part
    return merged


def outputs_in_turns(members: Weights, rows: Rows) -> np.ndarray:
    """Return the outputs for these rows, each from one member as in `in_turns`."""

    def outputs(member: int, turn: slice) -> np.ndarray:
        return members.member_outputs(member, rows.codes[turn], rows.numbers[turn])

    return in_turns(outputs, len(rows), members.n_members)


def positions(encoder: Encoder, rows: Rows) -> dict[str, np.ndarray]:
    """Return each column's codes or, for a number, its quantile, with a blank as infinity."""
    by_column = {c.name: rows.codes[:, index].copy() for index, c in enumerate(encoder.categorical)}
    start = 0
    for scale in encoder.numeric:
        by_column[scale.name] = rows.numbers[:, start + 1].copy()
        if scale.flags_blanks:
            by_column[scale.name][rows.numbers[:, start + 2] > 0] = np.inf
        start += scale.n_features
    return by_column


class DiagnosticSample:
    """Training rows with the networks' predictions for them.

    The rows are in random order, so that any first few are a fair draw. `weights` has the members
    and then the two networks that each trained on half of the rows. `folds` numbers those networks
    that between them leave out every row. `spans` says where each column sits among the first
    layer's inputs. `observed` and `fitted` are levels, in the sense of `Family`. `row_weights` have
    a mean of about 1, and are all 1 without a weight or an exposure. `row_numbers` are
    those in the table, of these rows and of the other training rows after them.
    """

    def __init__(
        self,
        encoder: Encoder,
        weights: Weights,
        n_members: int,
        rows: Rows,
        members_are_folds: bool,
        row_numbers: np.ndarray,
    ) -> None:
        self.encoder, self.family = encoder, encoder.target.family
        self.weights, self.n_members = weights, n_members
        self.folds = range(n_members) if members_are_folds else range(n_members, weights.n_members)
        self._network_outputs: dict[int, np.ndarray] = {}
        self.sizes = {column.name: len(column) for column in encoder.categorical}
        self.categorical = tuple(self.sizes)
        self.rows = rows[: max(MIN_ROWS, ROWS_PER_CATEGORY * max(self.sizes.values()))]
        self.row_numbers = row_numbers
        self.row_weights = self.rows.weight.astype(np.float64)
        self.positions = positions(encoder, self.rows)
        self.names = tuple(self.positions)
        widths = [t.shape[-1] for t in weights.embeddings] + [s.n_features for s in encoder.numeric]
        ends = np.cumsum(widths).tolist()
        self.spans = {
            name: slice(end - n, end) for name, n, end in zip(self.names, widths, ends, strict=True)
        }
        self._edges = {s.name: upper_edges(self.positions[s.name], N_BINS) for s in encoder.numeric}
        self.sizes |= {name: len(edges) + 1 for name, edges in self._edges.items()}
        self.bins = self.binned(self.positions)
        self.observed = self.family.observed(self.rows.target)
        self.outputs = outputs_in_turns(weights.first(n_members), self.rows)
        self.fitted = self.family.levels(self.outputs)

    def __len__(self) -> int:
        return len(self.rows)

    def stands_alone(self, network: int) -> bool:
        """Return whether this network's views must not use the rows that it left out."""
        return network >= self.n_members or network in self.folds

    def outputs_of(self, network: int) -> np.ndarray:
        """Return one network's outputs for all the rows."""
        if network not in self._network_outputs:
            self._network_outputs[network] = self.weights.member_outputs(
                network, self.rows.codes, self.rows.numbers
            )
        return self._network_outputs[network]

    def binned(self, by_column: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return these positions with each number replaced by its bin."""
        return by_column | {
            n: np.searchsorted(edges, by_column[n]) for n, edges in self._edges.items()
        }

    def enough_for(self, name: str, n_least: int) -> slice:
        """Return the first rows, as many as it takes to see each category of this column."""
        return slice(min(len(self), max(n_least, ROWS_PER_CATEGORY * self.sizes[name])))

    def inputs_of(self, names: Iterable[str]) -> np.ndarray:
        """Mark these columns among the first layer's inputs."""
        marked = np.zeros(self.weights.kernels[0].shape[1], bool)
        for name in names:
            marked[self.spans[name]] = True
        return marked

    def drawn_by_weight(self, n_rows: int) -> np.ndarray:
        """Return the numbers of rows that represent the table when each counts equally.

        It is a systematic sample with probability in proportion to weight, from enough of the first
        rows that few are drawn twice.
        """
        n_rows = min(n_rows, len(self))
        pool = self.row_weights[: int(np.ceil(n_rows * self.row_weights.max()))]
        ends = np.cumsum(pool)
        return np.searchsorted(ends, (np.arange(n_rows) + 0.5) * ends[-1] / n_rows)
