"""A numeric input as a column of bands, so that it has figures and findings as categories do."""

import numpy as np

from embedder.network.encoding.categories import Categories
from embedder.network.encoding.target import Target
from embedder.runs.arrays import TargetArrays, unknown
from embedder.runs.facts import Bands, TargetFacts
from embedder.runs.target_column import TargetColumn


class BandedColumn(TargetColumn):
    """A column whose categories are the bands of a number. It has no vectors."""


def banded_column(bands: Bands, target: Target, importance: float) -> BandedColumn:
    name, means = bands.breakdown.column, np.array(bands.means, float)
    measured = {
        "counts": np.array(bands.rows, float),
        "weights": np.array(bands.weights, float),
        "clusters": np.array(bands.clusters, float),
        "means": means,
        "mean_errors": np.array(bands.errors, float),
        "adjusted": target.family.scale(np.array(bands.adjusted, float)),
        "adjusted_error": unknown(means.shape),
    }
    facts = TargetFacts(
        is_readable=bands.signal != "none",
        signal=bands.signal,
        association=bands.association,
        association_z=None,
        association_share=bands.association_share,
        evidence=bands.evidence,
        clustering=bands.clustering,
        width=1,
        n_effect_axes=1,
        n_pattern_axes=1,
        replication={},
        stability={},
        owners=(),
        held_equal=(),
        carried=(),
        explaining=None,
    )
    categories = Categories(name=name, source=name, labels=bands.breakdown.levels, ordered=True)
    arrays = TargetArrays(**dict.fromkeys(TargetArrays.specs(), np.empty(0)) | measured)
    return BandedColumn(categories, facts, arrays, target, importance)
