"""A copy of a run without its small categories, so that nothing made from it can name them."""

from dataclasses import replace

import numpy as np

from embedder.run import StoredRun

BY_CATEGORY = ("counts", "means", "level", "effect", "pattern", "companions")


def without_small_categories(run: StoredRun, min_rows: int) -> StoredRun:
    """For maps and words only: the copy cannot predict, and a column may be left empty."""
    kept = {name: column.counts >= min_rows for name, column in run.embedded.items()}
    if all(mask.all() for mask in kept.values()):
        return run
    codes = {name: np.where(mask, np.cumsum(mask) - 1, np.nan) for name, mask in kept.items()}
    labels = {name: np.array(run.embedded[name].labels, object)[kept[name]] for name in kept}
    arrays, vocabularies, all_facts = dict(run.arrays), [], []
    for at, (name, column) in enumerate(run.embedded.items()):
        own = {key: column.arrays[key][kept[name]] for key in BY_CATEGORY}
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
        own["breakdown"] = column.arrays["breakdown"][:, np.array(shown_levels, bool)]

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
