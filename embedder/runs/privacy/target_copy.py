"""Builds the shared copy of a run that has a target: its figures, its scores and its model."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from embedder.network.encoding.encoder import Encoder
from embedder.network.encoding.lookup_tables import Corrections
from embedder.network.encoding.target import Target
from embedder.runs import TargetColumn, TargetRun
from embedder.runs.arrays import Axis, Spec, TargetArrays
from embedder.runs.facts import OTHER_COLUMNS, TargetFacts
from embedder.runs.manifest import TargetManifest
from embedder.runs.privacy.band_figures import shared_bands
from embedder.runs.privacy.columns import shared_column, without_hidden_cells
from embedder.runs.privacy.figures import Spreads, category_spreads, rounded_figures
from embedder.runs.privacy.manifest import shared_fields, shared_inputs
from embedder.runs.privacy.plan import CopyPlan
from embedder.runs.privacy.profile_figures import shared_joint_map
from embedder.runs.privacy.rounding import randomly_rounded, rounded_size, rounding_steps, to_digits
from embedder.runs.scores import Scores
from embedder.stats.pca import principal_components

ROWS_PER_RARE_AMOUNT = 100


def _shared_scaling(run: TargetRun, plan: CopyPlan) -> Target:
    """Return a numeric target with the constants of its scaling rounded.

    The centre, the spread and the overall mean are totals of all rows. The offset of a log is the
    least value above zero, and the paper's preset scales by the extremes, so those are single rows'
    values.
    """
    target, n_people = run.manifest.encoder.target, plan.people.total
    changes = {"offset": to_digits(target.offset, 1), "is_rounded": True}
    if run.manifest.network.sigmoid_output:
        changes |= {"centre": 0.0, "spread": to_digits(target.spread, 1)}
    else:
        # Under a log link, the spread stops short of how far one row can be from the mean.
        spread = run.baseline["rmse"] / np.exp(target.centre) if target.family.has_log_link else 0
        steps = rounding_steps(max(target.spread, spread), n_people, coarseness=1)
        changes["centre"] = float(randomly_rounded(target.centre, steps))
        changes["spread"] = float(rounded_size(target.spread, n_people, coarseness=1))
    if target.overall is not None:
        steps = rounding_steps(run.baseline["rmse"], n_people, plan.category_coarseness)
        changes["overall"] = float(max(randomly_rounded(target.overall, steps), steps))
    return target.model_copy(update=changes)


def _shared_target(run: TargetRun, plan: CopyPlan) -> Target:
    """Return the description of the target as the copy has it.

    A class of too few people loses its label. It stays a class, so that the shares still add up to
    one.
    """
    target = run.manifest.encoder.target.model_copy(update={"is_rounded": plan.min_rows > 1})
    column = next(iter(run.embedded.values()))
    if plan.min_rows == 1:
        return target
    if target.classes is None:
        return _shared_scaling(run, plan) if plan.rounds else target
    rows = np.array(target.class_rows)
    if not target.class_rows:
        # A run of an older format has no weights, so its shares give the counts.
        rows = column.counts @ column.means
        rows = np.append(column.counts.sum() - rows, rows) if target.task == "binary" else rows
    classes, target = target.classes, target.model_copy(update={"class_rows": ()})
    # A copy lacks some rows already, and its classes were judged by the whole run.
    is_small = plan.people.among(rows.round()) < plan.min_rows
    if is_small.any() and run.manifest.left_out is None:
        labels = [
            f"(small class {code + 1})" if is_small[code] else label
            for code, label in enumerate(target.class_labels)
        ]
        classes = classes.model_validate(classes.model_dump() | {"labels": labels})
        return target.model_copy(update={"classes": classes, "class_type": "text"})
    return target


def _shared_corrections(run: TargetRun, plan: CopyPlan, encoder: Encoder) -> Corrections:
    """Return the look-up tables without their small cells, and keyed by the copy's codes."""
    whole, tables = run.corrections, []
    if plan.min_rows == 1:
        return whole
    # Where the people in the cells were not counted, the network predicts alone.
    if plan.people.have_several_rows or any(np.isnan(rows).any() for rows in whole.rows):
        return Corrections()
    old, new = ({s.name: s for s in inputs.numeric} for inputs in (run.manifest.encoder, encoder))
    stretch = run.manifest.encoder.target.spread / encoder.target.spread
    for table, keys, shifts, rows in zip(
        whole.combinations, whole.keys, whole.shifts, whole.rows, strict=True
    ):
        radices = table.radices(run.manifest.encoder)
        new_keys, place = np.zeros(len(keys)), int(np.prod(radices))
        for name, radix, new_radix in zip(
            table.inputs, radices, table.radices(encoder), strict=True
        ):
            place //= radix
            digits = keys.astype(np.int64) // place % radix
            if name in table.categorical:
                digits = np.append(plan.new_codes(name), np.nan)[digits]
            new_keys = new_keys * new_radix + digits
        if (kept := (rows >= plan.min_rows) & ~np.isnan(new_keys)).any():
            # Exact counts are left out, since they could be combined with those of the cells.
            at_least = np.full(kept.sum(), plan.min_rows, np.float32)
            edges = {
                name: tuple(new[name].standardised(old[name].in_units(np.array(cuts))).tolist())
                for name, cuts in table.edges.items()
            }
            table = table.model_copy(update={"n_cells": int(kept.sum()), "edges": edges})
            tables.append((table, new_keys[kept], shifts[kept] * stretch, at_least))
    return Corrections(whole.network_share, *zip(*tables, strict=True))


def _shared_scores(run: TargetRun, plan: CopyPlan, target: Target) -> Scores:
    """Return the scores without the charts that could expose a few rows.

    The charts of held-out rows count them one by one, and reach to their extremes.
    """
    scores = run.manifest.scores
    if target.classes is None:
        # The mean of the top tenth of an amount that is mostly zero can be that of a few rows.
        has_lift = scores.n_rows >= ROWS_PER_RARE_AMOUNT * plan.min_rows or plan.min_rows == 1
    else:
        has_lift = scores.lift is not None and scores.lift.label in target.class_labels
    names_a_column = run.manifest.settings.split_by is not None and not plan.has_all_inputs
    return scores.model_copy(
        update={
            "diagnostics": scores.diagnostics if plan.min_rows == 1 else None,
            "lift": scores.lift if has_lift else None,
            "held_out": "rows set apart by a column" if names_a_column else scores.held_out,
        }
    )


def _on_new_principal_axes(arrays: TargetArrays) -> TargetArrays:
    """Centre the remaining vectors and rotate them to their principal axes, keeping distances.

    The whole run's vectors sum to zero and their axes are uncorrelated, and from that the hidden
    vectors could be solved. The average embedding that stands for unseen labels would reveal a part
    of them too, so it is computed again.
    """
    embedding = arrays.embedding.copy()
    if not len(arrays.counts):
        return replace(arrays, embedding=embedding)
    embedding[:, -1] = np.average(embedding[:, :-1], axis=1, weights=arrays.counts)
    turns: dict[Axis, np.ndarray] = {}
    views: dict[Axis, np.ndarray] = {"effect_axis": arrays.effect, "pattern_axis": arrays.pattern}
    for axis, vectors in views.items():
        centred = vectors - vectors.mean(axis=0, dtype=np.float64)
        principal = principal_components(centred, all_axes=True)[1]
        turns[axis] = principal * np.where(np.diag(principal) < 0, -1, 1)

    def turn(array: np.ndarray, spec: Spec) -> np.ndarray:
        for axis in turns.keys() & spec.axes:
            array = ((array - array.mean(axis=0)) @ turns[axis]).astype(np.float32)
        return array

    return replace(arrays.mapped(turn), embedding=embedding)


def _rescaled(arrays: TargetArrays, old: Target, new: Target) -> TargetArrays:
    """Return arrays that mean the same in the target's units under the `new` centre and spread."""
    if (old.centre, old.spread) == (new.centre, new.spread):
        return arrays
    stretch = old.spread / new.spread
    if old.family.has_log_link:
        factor, shift = math.exp(old.centre - new.centre), 0.0
    else:
        factor, shift = stretch, (old.centre - new.centre) / new.spread
    changes = {"level": (factor, shift), "error": (factor, 0.0), "distance": (stretch, 0.0)}

    def rescale(array: np.ndarray, spec: Spec) -> np.ndarray:
        if spec.unit is None:
            return array
        times, plus = changes[spec.unit]
        return (array.astype(float) * times + plus).astype(np.float32)

    return arrays.mapped(rescale)


def _rescaled_layers(run: TargetRun, new: Target) -> dict[str, np.ndarray]:
    """Return the network's layers, the last one changed to predict the same under the new scale."""
    old, last = run.manifest.encoder.target, f"layer{len(run.manifest.network.layers)}"
    layers = {name: array for name, array in run.arrays.items() if name.startswith("layer")}
    stretch, shift = old.spread / new.spread, (old.centre - new.centre) / new.spread
    layers[f"{last}/kernel"] = layers[f"{last}/kernel"] * stretch
    layers[f"{last}/bias"] = layers[f"{last}/bias"] * stretch + shift
    return layers


def _shared_column(
    run: TargetRun, plan: CopyPlan, column: TargetColumn, target: Target, spreads: Spreads
) -> tuple[TargetFacts, TargetArrays]:
    """Return one column's facts and arrays, suppressed, rounded and on the copy's scale."""

    def unnamed(names: tuple[str, ...]) -> tuple[str, ...]:
        """Replace unchosen columns by a placeholder, so that text can still mention them."""
        named = tuple(name for name in names if name in plan.inputs)
        return named + (OTHER_COLUMNS,) * (named != names)

    arrays = without_hidden_cells(plan, column, column.arrays)
    if plan.rounds and len(column):
        arrays = rounded_figures(run, plan, column, arrays, spreads)
    facts, arrays = shared_column(plan, column, column.facts, arrays)
    if not plan.inputs.issuperset(facts.explaining or ()):
        facts, arrays = (
            facts.model_copy(update={"explaining": None}),
            replace(arrays, mix=arrays.mix[:, :0]),
        )
    names = {name: unnamed(getattr(facts, name)) for name in ("held_equal", "carried")}
    facts = facts.model_copy(update=names | {"owners": tuple(filter(plan.has, facts.owners))})
    if len(arrays.counts) < len(column):
        arrays = _on_new_principal_axes(arrays)
    return facts, _rescaled(arrays, column.target, target)


def _why_no_model(
    run: TargetRun, plan: CopyPlan
) -> Literal["chosen columns", "paper preset"] | None:
    """Return the reason why the copy cannot hold the model, or None if it can."""
    whole = run.manifest
    if whole.left_out and whole.left_out.no_model:
        return whole.left_out.no_model
    if not plan.has_all_inputs:
        return "chosen columns"
    return "paper preset" if whole.network.sigmoid_output and plan.min_rows > 1 else None


def copy_of_target_run(run: TargetRun, plan: CopyPlan) -> TargetRun:
    """Build the copy that `plan` describes, as yet without annotations or findings."""
    whole, target = run.manifest, _shared_target(run, plan)
    joint, arrays = shared_joint_map(plan)
    all_facts: list[TargetFacts] = []
    spreads = {name: category_spreads(run, column) for name, column in run.embedded.items()}
    for position, categories in enumerate(whole.encoder.categorical):
        if categories.name in plan.inputs:
            facts, column_arrays = _shared_column(
                run, plan, run.column_at(position), target, spreads
            )
            arrays |= column_arrays.to_stored(len(all_facts))
            all_facts.append(facts)
    inputs = shared_inputs(plan)
    encoder = Encoder(categorical=inputs.categorical, numeric=inputs.numeric, target=target)
    tables, no_model = Corrections(), _why_no_model(run, plan)
    if no_model is None:
        tables = _shared_corrections(run, plan, encoder)
        arrays |= _rescaled_layers(run, target)
    manifest = TargetManifest(
        **shared_fields(plan, encoder, no_model),
        columns=tuple(all_facts),
        joint=joint,
        bands=shared_bands(run, plan),
        network=whole.network,
        fixed=tuple(
            replace(fixed, n_rows=math.ceil(plan.min_rows / plan.people.among(1)))
            for fixed in whole.fixed
            if plan.has_all_inputs and plan.people.among(fixed.n_rows) >= plan.min_rows
        ),
        possible_outcomes=tuple(n for n in whole.possible_outcomes if n in plan.inputs),
        network_share=tables.network_share,
        combinations=tables.combinations,
        scores=_shared_scores(run, plan, target),
        importance={n: share for n, share in whole.importance.items() if n in plan.inputs},
    )
    return TargetRun(manifest, arrays | tables.to_stored(), kept=plan.shown.categories)
