"""The set-up of a training, called a draft: a table, with all that the visitor has chosen for it.

A column's tag is its role, or else marks it as the target or the basket. Controls show a draft and
make a changed copy of it, and training reads nothing else, so what is trained is what is shown. A
choice that does not apply at the moment, such as the width of an ignored column, stays in the draft
and counts again when it does.
"""

import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

from embedder.base.limits import MIN_ROWS
from embedder.base.text import counted, quoted
from embedder.errors import EmbedderError
from embedder.network.encoding.encoder import categorical_inputs
from embedder.runs.manifest import Manifest
from embedder.settings import Settings
from embedder.tables.reading import ReadOptions, Snapshot, Table, require_answers
from embedder.tables.roles import (
    AnyRoles,
    Condition,
    Proposal,
    Role,
    RoleChoices,
    Roles,
    Task,
    checked_any_roles,
    checked_roles,
    chosen_rows,
    profile_columns,
    suggest_basket,
    suggest_target,
)
from embedder.tables.roles.assignment import target_role
from embedder.tables.roles.cooccurrence import beside_basket, roles_in_baskets
from embedder.tables.roles.decisions import Decision
from embedder.tables.roles.people import suggest_people
from embedder.tables.roles.profiles import input_role
from embedder.tables.roles.role import WEIGHING, Suggestion, read_as
from embedder.tables.roles.targets import BlankTarget
from embedder.training.earlier_run import EarlierRun
from embedder.training.row_assignment import has_target

Tag = Role | Literal["target", "basket"]
TAGS: tuple[Tag, ...] = (
    "categorical",
    "numeric",
    "date",
    "target",
    "basket",
    *WEIGHING,
    "label",
    "ignore",
)


@dataclass(frozen=True)
class Upload:
    """A file's bytes, or the rows that were fetched from a database."""

    name: str
    data: bytes | Snapshot = field(repr=False, compare=False)
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True)
class EvaluationChoices:
    """The choices on the Evaluate page, where None takes the default.

    `orders` lists a column's labels from first to last.
    """

    n_folds: int | None = None
    max_rows: int | None = None
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft:
    """A table, and the visitor's choices about training on it.

    The `chosen_` fields hold what the visitor chose, and the properties fill in the rest from the
    suggestions. `chosen_settings` and `layers` are as typed, and are checked only by `settings`.
    `kept` names the groups of inputs that the visitor was warned about and chose to keep.
    """

    upload: Upload
    options: ReadOptions
    table: Table
    chosen_target: str | None = None
    has_no_target: bool = False
    # None follows the suggestion, and an empty name is the choice of no basket.
    chosen_basket: str | None = None
    chosen_task: Task | None = None
    chosen_positive: str | None = None
    chosen_blank_target: BlankTarget | None = None
    chosen_roles: Mapping[str, Role] = field(default_factory=dict)
    chosen_people: tuple[str, ...] | None = None
    chosen_cluster: str | None = None
    chosen_settings: Settings = field(default_factory=Settings)
    layers: str = ""
    where: tuple[Condition, ...] = ()
    # This turns the suggested filter off.
    uses_all_rows: bool = False
    kept: frozenset[tuple[str, ...]] = frozenset()
    evaluation: EvaluationChoices = field(default_factory=EvaluationChoices)
    earlier: EarlierRun | None = None
    first_map: str | None = None
    is_edited: bool = False

    @cached_property
    def _filtered(self) -> Table:
        """The rows that the visitor's filter keeps. A faulty one keeps all, and `roles` says so."""
        with suppress(EmbedderError):
            return chosen_rows(self.table, self.where)
        return self.table

    @cached_property
    def proposal(self) -> Proposal:
        """The suggestions with the visitor's choices on top. A faulty filter is passed over."""
        roles = {n: r for n, r in self.chosen_roles.items() if n not in (self.target, self.basket)}
        choices = replace(
            RoleChoices.from_columns(roles),
            person=self.people,
            cluster_by=self.chosen_cluster and self.find(self.chosen_cluster),
            basket=self.basket,
            unused_parts=self.earlier.choices.unused_parts if self.earlier else None,
            outcomes=self.earlier.choices.outcomes if self.earlier else None,
            suggest_others=True,
        )
        # These apply only to the target that they were chosen for.
        if self.target is not None and self.target == self.chosen_target:
            choices = replace(
                choices,
                task=self.chosen_task,
                positive=self.chosen_positive,
                blank_target=self.chosen_blank_target,
            )
        where = () if self._filtered is self.table else self.where
        return Proposal(
            self.table, self.target, choices, (*where, "") if self.uses_all_rows else where
        )

    @property
    def rows(self) -> Table:
        """The rows that would be trained on."""
        return self.proposal.rows

    @cached_property
    def basket(self) -> str | None:
        if not self.has_no_target:
            return None
        if self.chosen_basket is None and self.table.options.layout == "baskets":
            return self.table.columns[0]
        if self.chosen_basket is None:
            return suggest_basket(self._filtered)
        return self.chosen_basket if self.chosen_basket in self.table.columns else None

    @cached_property
    def target(self) -> str | None:
        if self.has_no_target:
            return None
        if self.chosen_target in self.table.columns:
            return self.chosen_target
        suggested = suggest_target(self.table, profile_columns(self.table))
        return None if suggested in self.chosen_roles else suggested

    @cached_property
    def task(self) -> Task | None:
        """The chosen or suggested task. It is None if there is no target."""
        return None if self.target is None else self.proposal.task

    @cached_property
    def suggested(self) -> dict[str, Suggestion]:
        """The suggested role of each column, given the roles that were chosen."""
        if self.basket is None:
            return self.proposal.suggested
        proposed = beside_basket(self.proposal, self.basket).suggested
        items = roles_in_baskets(self.rows, self.basket, {n: s.role for n, s in proposed.items()})
        no_item = Suggestion("ignore", "not an item that varies within a basket")
        return {
            n: suggestion if suggestion.role == items[n] else no_item
            for n, suggestion in proposed.items()
        }

    @property
    def _inputs(self) -> dict[str, Role]:
        """The chosen or suggested role of each column other than the target and the basket."""
        roles = {
            n: self.chosen_roles.get(n, suggestion.role) for n, suggestion in self.suggested.items()
        }
        return {
            name: role for name, role in roles.items() if name not in (self.target, self.basket)
        }

    @cached_property
    def tags(self) -> dict[str, Tag]:
        """Each column's tag, in the table's order."""
        inputs = self._inputs
        other: Tag = "basket" if self.has_no_target else "target"
        return {name: inputs.get(name, other) for name in self.table.columns}

    @cached_property
    def people(self) -> tuple[str, ...]:
        """The columns that name people."""
        names = suggest_people(self._filtered) if self.chosen_people is None else self.chosen_people
        return tuple(name for name in filter(None, map(self.find, names)) if name != self.target)

    @property
    def split_by(self) -> str | None:
        name = self.chosen_settings.split_by
        return name if name in self.table.columns and name != self.target else None

    @cached_property
    def any_roles(self) -> AnyRoles:
        """The checked roles, with or without a target. It raises if they cannot be trained on."""
        if not self.has_no_target:
            return self.roles
        return checked_any_roles(self._with_filter_checked())

    def _with_filter_checked(self) -> Proposal:
        chosen_rows(self.table, self.where)
        return self.proposal

    @cached_property
    def roles(self) -> Roles:
        """The checked roles, for work that needs a target. It raises if there is none."""
        if self.target is None:
            way = "This needs one." if self.has_no_target else "If there is none, tick No target."
            raise EmbedderError(
                f"Choose a target: the column that the others should explain. {way}"
            )
        roles = checked_roles(self._with_filter_checked())
        if (n_rows := self.n_usable_rows(roles, self.chosen_settings)) < MIN_ROWS:
            raise EmbedderError(
                f"Training needs at least {MIN_ROWS} rows with a value in {quoted(roles.target)}, "
                f"and has {counted(n_rows, 'row')}. Choose another target, or use more rows."
            )
        return roles

    @cached_property
    def widths(self) -> dict[str, int | None]:
        """The embedding width of each categorical input. None is automatic."""
        typed = self.chosen_settings.widths
        inputs = categorical_inputs(self.rows, self.roles)
        return {name: typed.get(name, typed.get(source)) for name, (source, _) in inputs.items()}

    @cached_property
    def settings(self) -> Settings:
        """The checked settings that apply. It raises if one is out of range."""
        if self.has_no_target:
            return Settings.checked(seed=self.chosen_settings.seed)
        try:
            layers = tuple(int(size) for size in self.layers.replace(",", " ").split())
        except ValueError:
            raise EmbedderError(
                f"Layers are whole numbers, such as 128, 64, not {quoted(self.layers)}."
            ) from None
        applying = {
            "layers": layers or None,
            "split_by": self.split_by,
            "widths": {name: width for name, width in self.widths.items() if width is not None},
        }
        return Settings.checked(**dict(self.chosen_settings) | applying)

    def check(self) -> None:
        """Raise an error with the reason if the draft cannot be trained."""
        require_answers(self.table.notes, self.table.options)
        _ = self.any_roles, self.reading_notes(), self.settings

    def n_usable_rows(self, roles: AnyRoles, settings: Settings) -> int:
        """Count the rows that meet the filter and have a target, or a basket if there is one."""
        rows = chosen_rows(self.table, roles.where)
        if isinstance(roles, Roles):
            return int(has_target(rows, roles, settings).sum())
        return int(rows.labels(roles.basket).notna().sum()) if roles.basket else len(rows)

    def reading_notes(self) -> list[str]:
        """Return notes on how each column is read in its role, or raise if one cannot be."""
        as_target = target_role(self.task or "multiclass")
        roles = {
            n: as_target if tag == "target" or tag == "basket" else read_as(tag)
            for n, tag in self.tags.items()
        }
        self.rows.check(roles)
        return [note for name, role in roles.items() for note in self.rows.column_notes(name, role)]

    def with_tag(self, name: str, tag: Tag) -> Self:
        """Return a copy in which the column has this tag.

        Only one column can be the target, the weight or the exposure, so its last holder gives such
        a tag up.
        """
        if tag == self.tags.get(name, tag):
            return self
        if tag == "basket":
            return replace(self, has_no_target=True, chosen_basket=name)
        if name == self.basket:
            return replace(self, chosen_basket="").with_tag(name, tag)
        if tag != "target":
            target = None if name == self.target else self.chosen_target
            roles = {n: r for n, r in self.chosen_roles.items() if r != tag or r not in WEIGHING}
            return replace(self, chosen_target=target, chosen_roles={**roles, name: tag})
        return replace(self.with_task(None), chosen_target=name, has_no_target=False)

    def with_task(self, task: Task | None) -> Self:
        """Return a copy with this task, and without the choices that suited the one before."""
        fresh = replace(self, chosen_positive=None, chosen_blank_target=None)
        return replace(fresh, chosen_target=self.target, chosen_task=task)

    def with_positive(self, label: str) -> Self:
        return replace(self, chosen_target=self.target, chosen_positive=label)

    def with_blank_target(self, meaning: BlankTarget) -> Self:
        return replace(self, chosen_target=self.target, chosen_blank_target=meaning)

    def undoing(self, decision: Decision) -> Self:
        """Return a copy in which the visitor has turned this suggestion down."""
        match decision.kind:
            case "fixed rows":
                return replace(self, uses_all_rows=True)
            case "clusters":
                return replace(self, chosen_cluster="")
            case "blank target":
                return self.with_blank_target("skip")
            case "positive":
                return self.with_positive(decision.other_class)
            case _:
                role = input_role(self.rows, decision.column)
                roles = {**self.chosen_roles, decision.column: role}
                return replace(self, chosen_roles=roles, kept=self.kept | {(decision.column,)})

    def ignoring(self, names: Iterable[str]) -> Self:
        return replace(self, chosen_roles={**self.chosen_roles, **dict.fromkeys(names, "ignore")})

    def with_setting(self, name: str, value: Any) -> Self:
        """Return a copy with this setting changed. None puts it back to its default."""
        value = getattr(Settings(), name) if value is None else value
        return replace(self, chosen_settings=self.chosen_settings.model_copy(update={name: value}))

    def with_width(self, name: str, width: int | None) -> Self:
        """Return a copy with one input's embedding width changed. None makes it automatic."""
        # A date column's width is copied to its parts, so that each part's can be cleared alone.
        sources = {source for source, _ in categorical_inputs(self.rows, self.roles).values()}
        others = {n: w for n, w in self.chosen_settings.widths.items() if n not in sources}
        widths = others | self.widths | {name: width}
        return self.with_setting("widths", {n: w for n, w in widths.items() if w is not None})

    def with_roles(
        self, target: str | None, inputs: Mapping[str, Role], basket: str | None = None
    ) -> Self:
        """Return a copy with exactly these roles.

        Names that the table lacks are passed over, and columns that are not named are ignored.
        """
        roles: dict[str, Role] = dict.fromkeys(self.table.columns, "ignore")
        roles |= {column: role for name, role in inputs.items() if (column := self.find(name))}
        if target is None:
            basket = (basket and self.find(basket)) or ""
            return replace(self, has_no_target=True, chosen_basket=basket, chosen_roles=roles)
        return replace(self, chosen_target=self.find(target), chosen_roles=roles)

    def like(self, earlier: EarlierRun) -> Self:
        """Return a draft of this table with only that run's roles, filter and settings."""
        settings = earlier.manifest.settings
        fresh = type(self)(
            self.upload,
            self.options,
            self.table,
            chosen_task=earlier.choices.task,
            chosen_positive=earlier.choices.positive,
            chosen_blank_target=earlier.choices.blank_target,
            uses_all_rows=True,
            chosen_cluster=earlier.choices.cluster_by,
            chosen_people=earlier.people,
            chosen_settings=settings,
            layers=", ".join(map(str, settings.layers or ())),
            where=earlier.manifest.roles.where,
            earlier=earlier,
        )
        fresh = fresh.with_roles(earlier.target, earlier.inputs, earlier.choices.basket)
        return fresh.with_setting("split_by", settings.split_by and self.find(settings.split_by))

    @property
    def file_key(self) -> tuple[str, ...]:
        """The file's name and columns, by which it is recognised when it is uploaded again."""
        return (self.table.name, *self.table.columns)

    def choices(self) -> dict[str, Any]:
        """Return all that the visitor chose, as fields that `replace` can put on another draft."""
        of_the_file = ("upload", "options", "table")
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in of_the_file}

    def is_table_of(self, manifest: Manifest) -> bool:
        """Return whether this seems to be the table that a run was trained on.

        A run holds no rows, so this goes by the table's name, columns and number of rows.
        """
        with suppress(EmbedderError):
            return (
                self.table.name == manifest.table_name
                and all(map(self.find, manifest.encoder.sources))
                and self.n_usable_rows(manifest.roles, manifest.settings) == manifest.n_rows
            )
        return False

    def find(self, name: str) -> str | None:
        """Return the table's own spelling of a column's name, or None if it has no such column."""
        with suppress(EmbedderError):
            return self.table.find(name)
        return None
