"""Training a new run like an earlier one, with that run's roles, filter and settings.

The dashboard fills its controls from an `EarlierRun`. The command line's `--like` applies the
other flags on top of one.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from embedder.runs import StoredRun
from embedder.runs.manifest import Manifest
from embedder.tables.reading import name_key
from embedder.tables.roles import Role, RoleChoices, Roles

_INPUT_ROLES: tuple[Role, ...] = ("categorical", "numeric", "date")


@dataclass(frozen=True)
class EarlierRun:
    """A run to train again, `without` some of its input columns."""

    manifest: Manifest
    people: tuple[str, ...] | None
    without: tuple[str, ...] = ()

    @classmethod
    def of(cls, run: StoredRun, without: tuple[str, ...] = ()) -> Self:
        return cls(run.manifest, run.chosen_people, without)

    @property
    def target(self) -> str | None:
        roles = self.manifest.roles
        return roles.target if isinstance(roles, Roles) else None

    @property
    def choices(self) -> RoleChoices:
        """The choices that give a new run the same roles."""
        return self._choices_without(lambda name: False)

    @property
    def key_column(self) -> str:
        """The column that a table must have to take this run's roles."""
        return self.target or self.choices.basket or self.manifest.encoder.sources[0]

    @property
    def inputs(self) -> dict[str, Role]:
        """The role of each column that the run used, other than its target or its basket."""
        by_role = self.choices.by_role()
        roles: tuple[Role, ...] = (*_INPUT_ROLES, "label", "weight", "exposure")
        return {name: role for role in roles for name in by_role[role]}

    def overridden(
        self,
        target: str | None,
        choices: RoleChoices,
        settings: Mapping[str, Any],
        *,
        no_target: bool,
    ) -> tuple[str | None, RoleChoices, dict[str, Any]]:
        """Return the run's target, role choices and settings, with the given ones on top.

        A column that is named anew loses its earlier role, its label and its embedding width.
        With `no_target` there is no network, so only the seed is kept of the earlier settings.
        """
        basket, task = choices.basket, choices.task
        if self.target is None:
            basket = basket or (None if target else self.choices.basket)
        elif not no_target and target in (None, self.target):
            target, task = self.target, task or self.choices.task
        named = [target, basket, *(name for names in choices.by_role().values() for name in names)]
        named += choices.keep
        changed = {name_key(name) for name in named if name is not None}
        kept = self._choices_without(lambda name: name_key(name) in changed)
        if no_target and self.target is not None:
            kept = replace(kept, weight=None, exposure=None)
        if (target, task) != (self.target, self.choices.task):
            kept = replace(kept, positive=None, blank_target=None)
        merged = RoleChoices(
            categorical=(*choices.categorical, *kept.categorical),
            numeric=(*choices.numeric, *kept.numeric),
            date=(*choices.date, *kept.date),
            ignore=choices.ignore,
            weight=kept.weight if choices.weight is None else choices.weight,
            exposure=kept.exposure if choices.exposure is None else choices.exposure,
            label=kept.label,
            person=kept.person if choices.person is None else choices.person,
            basket=basket,
            task=task,
            keep=choices.keep,
            outcomes=kept.outcomes if target == self.target else (),
            cluster_by=kept.cluster_by if choices.cluster_by is None else choices.cluster_by,
            positive=kept.positive if choices.positive is None else choices.positive,
            blank_target=choices.blank_target or kept.blank_target,
            unused_parts=kept.unused_parts,
        )
        earlier = self.manifest.settings
        if no_target:
            return target, merged, {"seed": earlier.seed, **settings}
        sources = {column.name: column.source for column in self.manifest.encoder.categorical}
        widths = {
            name: width
            for name, width in earlier.widths.items()
            if name_key(sources.get(name, name)) not in changed
        }
        widths |= settings.get("widths", {})
        return target, merged, {**earlier.model_dump(), **settings, "widths": widths}

    def _choices_without(self, is_dropped: Callable[[str], bool]) -> RoleChoices:
        """Return the run's choices less the dropped columns, and less their labels."""
        roles = self.manifest.roles

        def kept(*names: str | None) -> tuple[str, ...]:
            return tuple(n for n in names if n and n not in self.without and not is_dropped(n))

        choices = RoleChoices(
            categorical=kept(*roles.categorical),
            numeric=kept(*roles.numeric),
            date=kept(*roles.dates),
            label=kept(*(name for name, code in roles.labels if kept(code))),
            person=self.people,
            outcomes=kept(*roles.outcomes),
            # A run of an earlier format chose none, so the suggestion applies.
            cluster_by=None if roles.people is None else roles.cluster_by or "",
            unused_parts=tuple(pair for pair in roles.unused_parts if kept(pair[0])),
        )
        if not isinstance(roles, Roles):
            return replace(
                choices, basket=roles.basket, weight=next(iter(kept(roles.weight)), None)
            )
        weight, exposure = (name if kept(name) else None for name in (roles.weight, roles.exposure))
        return replace(
            choices,
            task=roles.task,
            weight=weight,
            exposure=exposure,
            positive=roles.positive or "",
            blank_target=roles.blank_target,
        )
