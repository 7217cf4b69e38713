"""The description of a training job: the architecture, the hyperparameters and the encoded rows.

These objects are sent to the worker process, so they hold only plain values and NumPy arrays.
"""

from dataclasses import dataclass

import numpy as np

from embedder.network.families import Family

# In `Rows.left_out`, the bits of the two networks that each learn from one half of the rows.
HALF_BITS = (14, 15)


@dataclass(frozen=True)
class Architecture:
    """The shape of the network: everything that the compiled loop depends on, except array sizes.

    `widths` has each categorical column's embedding width, `n_numbers` counts the numeric features,
    and `layers` has the size of each hidden layer.
    """

    widths: tuple[int, ...]
    n_numbers: int
    layers: tuple[int, ...]
    n_outputs: int
    family: type[Family]
    dropout: float = 0.0
    sigmoid_output: bool = False

    @property
    def table_width(self) -> int:
        """The width of the one table that holds all embeddings, which is that of the widest."""
        return max(self.widths, default=1)

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        """The number of units in the input, in each hidden layer and in the output."""
        return (sum(self.widths) + self.n_numbers, *self.layers, self.n_outputs)


@dataclass(frozen=True)
class Hyperparameters:
    """The settings of the ensemble, the optimiser and early stopping.

    docs/method.md gives the reason for each default.
    """

    members: int = 4
    batch_size: int = 256
    rate: float = 0.01
    beta2: float = 0.99
    weight_decay: float = 0.02
    warmup_steps: int = 50
    averaging: float = 6.0
    embedding_spread: float = 0.01
    embedding_penalty: float = 1.0
    max_epochs: int = 1000
    stops_itself: bool = True
    min_steps: int = 1000
    patience: float = 0.3
    min_gain: float = 0.005
    corrects: bool = True


@dataclass(frozen=True)
class Rows:
    """Encoded rows.

    codes: (n_rows, n_categorical) int32. numbers: (n_rows, n_numbers) float32.
    target: (n_rows,) float32, the scaled value or rate, or the class index.
    left_out: (n_rows,) uint16, with bit m set where member m must not train on the row.
    weight: (n_rows,) float32, how much each row counts: its weight times its exposure, scaled to
    a mean of 1 over the table. A row's variance is taken to be in inverse proportion to it.
    """

    codes: np.ndarray
    numbers: np.ndarray
    target: np.ndarray
    left_out: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.target)

    def __getitem__(self, which: np.ndarray | slice) -> "Rows":
        return Rows(*(array[which] for array in vars(self).values()))

    def open_to(self, bit: int) -> np.ndarray:
        """Return the positions of the rows that the network with this bit may train on."""
        return np.flatnonzero(~self.left_out >> bit & 1)


@dataclass(frozen=True)
class Problem:
    """Everything that the worker needs to start training, except the training rows.

    `family` is an instance of the architecture's family, with this table's scale. `counts` has each
    column's rows per category, and `held_out` has each member's validation rows. If `halves` holds
    validation rows for them, two further networks each learn from one half of the rows.
    """

    architecture: Architecture
    family: Family
    recipe: Hyperparameters
    counts: tuple[np.ndarray, ...]
    held_out: tuple[Rows, ...]
    output_bias: np.ndarray
    seed: int
    halves: tuple[Rows, ...] = ()
