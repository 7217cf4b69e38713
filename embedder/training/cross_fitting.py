"""Cross-fitted features for folds of the caller's own, such as by group or by time.

Each fold gets one more network, trained on its training rows alone. Separate fits share no axes, so
its vectors are rotated onto those of the full run (orthogonal Procrustes).
"""

from collections.abc import Iterable

import numpy as np

from embedder.runs import TargetRun, View, features
from embedder.stats.pca import procrustes
from embedder.tables.reading import Table
from embedder.training.pipeline import feature_run, fit_model


def refitted_features(
    run: TargetRun, table: Table, view: View, splits: Iterable[tuple[np.ndarray, np.ndarray]]
) -> list[np.ndarray]:
    """Return each embedded column's cross-fitted features, as (n_rows, width).

    A row that is in no fold's test rows, as the earliest are in a split by time, gets the neutral
    vector.
    """
    manifest, target = run.manifest, run.manifest.encoder.target
    whole = {name: column.vectors_with_neutral(view) for name, column in run.embedded.items()}
    blocks = {name: np.tile(vectors[-1], (len(table), 1)) for name, vectors in whole.items()}
    alike: dict[str, object] = {"members": 1, "members_are_folds": False}
    if manifest.roles.task == "regression":
        alike |= {"loss": target.loss, "target_scale": "log" if target.log else "linear"}
    settings = manifest.settings.model_copy(update=alike)
    for training, test in splits:
        known, unknown = table.take(training), table.take(test)
        fold = feature_run(fit_model(known, manifest.roles, settings), view)
        for name in whole.keys() & fold.embedded.keys():
            in_fold, in_whole = fold.embedded[name], run.embedded[name]
            fold_codes, first = np.unique(in_fold.categories.encode(known), return_index=True)
            is_seen = fold_codes < len(in_fold)
            codes = in_whole.categories.encode(known)[first][is_seen]
            rotated = procrustes(
                in_fold.vectors(view)[fold_codes[is_seen]],
                whole[name][codes],
                in_fold.weights[fold_codes[is_seen]],
            )
            vectors = np.tile(whole[name][-1], (len(in_fold) + 1, 1))
            vectors[fold_codes[is_seen]] = rotated
            blocks[name][test] = vectors[in_fold.categories.encode(unknown)]
    return [features.as_features(run.embedded[name], view, block) for name, block in blocks.items()]
