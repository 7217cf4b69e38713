"""A copy of a run without its small categories and cells, so that nothing can show them."""

from dataclasses import replace

import numpy as np

from embedder.run import StoredRun

# Every other array of a column has the categories on its first axis.
NOT_BY_CATEGORY = ("embedding", "breakdown")
BY_LEVEL = ("breakdown", "cell_rows", "cell_means", "cell_adjusted")
WITH_OVERALL = ("measured", "measured_error")


def _keep_levels(own: dict[str, np.ndarray], shown: np.ndarray, min_rows: int) -> None:
    for key in own.keys() & {*BY_LEVEL, *WITH_OVERALL}:
        own[key] = own[key][:, np.append(True, shown) if key in WITH_OVERALL else shown]
    if "cell_rows" in own:
        small = (own["cell_rows"] > 0) & (own["cell_rows"] < min_rows)
        for key in ("cell_rows", "cell_means", "cell_adjusted"):
            own[key][small] = np.nan
        for key in WITH_OVERALL:
            own[key][:, 1:][small] = np.nan


def without_small_categories(run: StoredRun, min_rows: int) -> StoredRun:
    """For maps and words only: the copy cannot predict, and a column may be left empty."""
    kept = {name: column.counts >= min_rows for name, column in run.embedded.items()}
    if min_rows <= 1:
        return run
    codes = {name: np.where(mask, np.cumsum(mask) - 1, np.nan) for name, mask in kept.items()}
    labels = {name: np.array(run.embedded[name].labels, object)[kept[name]] for name in kept}
    arrays, vocabularies, all_facts = dict(run.arrays), [], []
    for at, (name, column) in enumerate(run.embedded.items()):
        own = {
            key: array if key in NOT_BY_CATEGORY else array[kept[name]]
            for key, array in column.arrays.items()
        }
        own["embedding"] = column.arrays["embedding"][:, np.append(kept[name], True)]
        for values, other in zip(own["companions"].T, column.facts.companions, strict=True):
            if other in codes:
                known = ~np.isnan(values)
                values[known] = codes[other].take(values[known].astype(int), mode="clip")

        breakdowns, shown_levels = [], []
        for breakdown in column.facts.breakdowns:
            allowed = set(labels.get(breakdown.column, breakdown.levels))
            shown_levels += [level in allowed for level in breakdown.levels]
            levels = tuple(level for level in breakdown.levels if level in allowed)
            breakdowns.append(breakdown.model_copy(update={"levels": levels}))
        _keep_levels(own, np.array(shown_levels, bool), min_rows)

        arrays |= {f"column{at}/{key}": array for key, array in own.items()}
        all_facts.append(column.facts.model_copy(update={"breakdowns": tuple(breakdowns)}))
        about = column.categories
        special = {
            kind: int(codes[name][code]) if code is not None and kept[name][code] else None
            for kind, code in (("blank", about.blank), ("other", about.other))
        }
        vocabularies.append(
            about.model_validate(about.model_dump() | special | {"labels": [*labels[name]]})
        )
    encoder = run.manifest.encoder.model_copy(update={"categorical": tuple(vocabularies)})
    manifest = run.manifest.model_copy(update={"encoder": encoder, "columns": tuple(all_facts)})
    return replace(run, manifest=manifest, arrays=arrays)
