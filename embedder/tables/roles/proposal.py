"""The suggestions for a table with the user's choices on top: what would be trained, and why.

Every interface gets its roles, its rows and the decisions to report from here.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from embedder.base.notes import Note, Remedy
from embedder.base.text import counted, joined, quoted
from embedder.errors import EmbedderError
from embedder.tables.reading import Table
from embedder.tables.roles import calendar
from embedder.tables.roles.calendar import DateParts, UnusedPart
from embedder.tables.roles.choices import NO_CHOICES, RoleChoices
from embedder.tables.roles.clusters import (
    FEWEST_CLUSTERS,
    cluster_keys,
    cluster_numbers,
    suggest_cluster,
)
from embedder.tables.roles.column_types import holds_numbers
from embedder.tables.roles.condition_parsing import Where, asks_for_all_rows, parse_conditions
from embedder.tables.roles.conditions import Condition, chosen_rows
from embedder.tables.roles.decisions import Decision
from embedder.tables.roles.leakage.fixed_rows import SuggestedFilter
from embedder.tables.roles.profiles import column_profile, profile_columns
from embedder.tables.roles.role import WEIGHING, Role, Suggestion
from embedder.tables.roles.sample import sample_of
from embedder.tables.roles.suggestions import TargetSuggestions, redundant_columns, suggestions_for
from embedder.tables.roles.targets import BlankTarget, Task, suggest_positive
from embedder.tables.roles.weights import weight_without_target

_PART_NAMES = {"day": "day of the month"}


@dataclass(frozen=True)
class Proposal:
    """The roles and rows that follow from some choices. They are not checked yet.

    `target` is in the table's own spelling. An empty condition in `where` turns the suggested
    filter off.
    """

    table: Table
    target: str | None = None
    choices: RoleChoices = NO_CHOICES
    where: Where = ()

    @cached_property
    def _chosen_conditions(self) -> tuple[Condition, ...]:
        return parse_conditions(self.table, self.where)

    @cached_property
    def _for_target(self) -> TargetSuggestions:
        if self.target is None:
            weight = {} if self.choices.basket else weight_without_target(self.table)
            return TargetSuggestions("multiclass", weight)
        return suggestions_for(chosen_rows(self.table, self._chosen_conditions), self.target)

    @cached_property
    def given(self) -> dict[str, Role]:
        """The roles that the user named."""
        return self.choices.given_roles(self.table, self.target)

    @cached_property
    def filter(self) -> SuggestedFilter | None:
        """The suggested filter, unless the user asked for all rows or put its column to use."""
        if asks_for_all_rows(self.where) or self.task != "regression":
            return None
        if (suggested := self._for_target.filter) is None:
            return None
        column = suggested.condition.column
        is_filtered = any(condition.column == column for condition in self._chosen_conditions)
        return None if is_filtered or self.given.get(column, "ignore") != "ignore" else suggested

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self._chosen_conditions + ((self.filter.condition,) if self.filter else ())

    @cached_property
    def rows(self) -> Table:
        return chosen_rows(self.table, self.conditions)

    @cached_property
    def task(self) -> Task:
        if self.choices.task or self.target is None:
            return self.choices.task or self._for_target.task
        is_counted = self.choices.exposure or self.choices.blank_target == "zero"
        if is_counted and holds_numbers(self.table, self.target):
            return "regression"
        return self._for_target.task

    @property
    def blank_target(self) -> BlankTarget:
        suggested = self._for_target.blank_target if self.task == "regression" else "skip"
        return self.choices.blank_target or suggested

    @cached_property
    def positive(self) -> str | None:
        if self.choices.positive is not None or self.target is None or self.task != "binary":
            return self.choices.positive or None
        return suggest_positive(self.rows, self.target)

    @cached_property
    def _column_suggestions(self) -> dict[str, Suggestion]:
        """Each column's suggested role, before the parts of dates are looked at."""
        plain = {p.name: Suggestion(p.role, p.reason) for p in profile_columns(self.rows)}
        of_target = {
            name: suggestion
            for name, suggestion in self._for_target.columns.items()
            if suggestion.role not in WEIGHING or self._may_weigh(name)
        }
        for column in (c.column for c in self.conditions if plain[c.column].role == "ignore"):
            plain[column] = Suggestion("ignore", "it only chooses the rows")
        redundant = {}
        for name, suggestion in redundant_columns(self.rows).items():
            other = suggestion.beside
            # A column stands aside for another only while that other is an input.
            if other is None or (
                other != self.target
                and self.given.get(other, (plain | of_target)[other].role) == plain[other].role
            ):
                redundant[name] = suggestion
        return plain | redundant | of_target

    def _may_weigh(self, name: str) -> bool:
        """Whether the task takes a weight, and the user named neither another one nor none."""
        chosen = [other for other, role in self.given.items() if role in WEIGHING]
        is_refused = "" in (self.choices.weight, self.choices.exposure)
        suits_task = self.task == "regression" or self._for_target.columns[name].role == "weight"
        return suits_task and not is_refused and chosen in ([], [name])

    @cached_property
    def _unused_parts(self) -> dict[str, list[UnusedPart]]:
        """The parts that are not worth embedding, of each date that the user did not name."""
        if not self.choices.follows_suggestions or self.choices.unused_parts is not None:
            return {}
        role_of = {name: s.role for name, s in self._column_suggestions.items()} | self.given
        role_of.pop(str(self.target), None)
        dates = [n for n, role in role_of.items() if role == "date" and n not in self.given]
        if not dates:
            return {}
        table, sample, unused = self.rows, sample_of(self.rows), {}
        inputs = {
            name: sample.values(table, name)
            for name, role in role_of.items()
            if role in ("categorical", "numeric")
        }
        ranks = None
        if self.target is not None:
            ranks = calendar.residual_ranks(sample.values(table, self.target), inputs.values())
        for name in dates:
            with suppress(EmbedderError):
                moments = table.dates(name)[sample.rows]
                unused[name] = calendar.unused_parts(name, moments, inputs, ranks)
        return {name: parts for name, parts in unused.items() if parts}

    @cached_property
    def suggested(self) -> dict[str, Suggestion]:
        """The suggested role of every column, with its reason."""
        without_parts = {
            name: Suggestion("ignore", "its parts repeat other columns or show no effect")
            for name, unused in self._unused_parts.items()
            if len(unused) >= len(calendar.varying_parts(self.rows.dates(name)))
        }
        return self._column_suggestions | without_parts

    @cached_property
    def role_of(self) -> dict[str, Role]:
        """The role of every column but the target: the given one, or else the default."""
        others: dict[str, Role] = dict.fromkeys(self.table.columns, "ignore")
        if self.choices.follows_suggestions:
            others = {name: suggestion.role for name, suggestion in self.suggested.items()}
        return {name: role for name, role in (others | self.given).items() if name != self.target}

    @property
    def unused_parts(self) -> DateParts:
        pairs = [(name, p.part) for name, parts in self._unused_parts.items() for p in parts]
        chosen = self.choices.unused_parts or ()
        return tuple(pair for pair in (*chosen, *pairs) if self.role_of.get(pair[0]) == "date")

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The outcome columns that are left out as inputs, but not by the user."""
        if self.choices.outcomes is not None:
            return tuple(n for n in self.choices.outcomes if self.role_of.get(n) == "ignore")
        return tuple(d.column for d in self._column_decisions() if d.kind == "outcome")

    @cached_property
    def cluster_by(self) -> str | None:
        """The column whose rows belong together. The lines of baskets need none."""
        if (name := self.choices.cluster_by) is None and self.choices.basket is None:
            return suggest_cluster(self.rows, self.role_of, self.suggested)
        if not name:
            return None
        name = self.table.find(name)
        n_clusters = cluster_numbers(cluster_keys(self.rows, name)).max(initial=-1) + 1
        if name == self.target or n_clusters < FEWEST_CLUSTERS:
            fact = (
                f"Clusters come from a column other than the target, with at least "
                f"{FEWEST_CLUSTERS} different values. {quoted(name)} is no such column."
            )
            raise EmbedderError(Note(fact, "clusters", Remedy("Choose another", "cluster_by")))
        return name

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        """All that the suggestions did, which the user did not ask for."""
        return (*self._target_decisions(), *self._column_decisions(), *self._cluster_decisions())

    def _cluster_decisions(self) -> Iterator[Decision]:
        if self.choices.cluster_by is None and (name := self.cluster_by):
            shared = "day in " if column_profile(self.rows, name).role == "date" else ""
            fact = f"Rows with the same {shared}{quoted(name)} count as one case in every test."
            yield Decision("clusters", name, fact)

    def _target_decisions(self) -> Iterator[Decision]:
        if (target := self.target) is None:
            return
        if self.filter:
            yield self.filter.decision
        if self.blank_target == "zero" and self.choices.blank_target is None:
            blanks = counted(int(self.rows.labels(target).isna().sum()), "blank")
            reason = "are taken as 0, because it is a count that is never 0."
            fact, for_others = (f"The {n} in {quoted(target)} {reason}" for n in (blanks, "blanks"))
            yield Decision("blank target", target, fact, for_others)
        if self.positive is not None and self.choices.positive is None:
            (other,) = set(self.rows.labels(target).categories) - {self.positive}
            fact = f"The figures are the share of rows whose {quoted(target)} is"
            for_others = f"{fact} the class that marks the event."
            yield Decision(
                "positive", target, f"{fact} {quoted(self.positive)}.", for_others, other
            )

    def _column_decisions(self) -> Iterator[Decision]:
        filtered = {condition.column for condition in self.conditions}
        for name in self.role_of if self.choices.follows_suggestions else ():
            if name in self.given:
                continue
            suggestion, column = self.suggested[name], f"Column {quoted(name)}"
            role, reason = suggestion.role, suggestion.reason
            if suggestion.is_outcome:
                yield Decision("outcome", name, f"{column} is left out, because {reason}.")
            elif role in WEIGHING:
                fact = f"{column} is taken as the {role}, because {reason}."
                yield Decision("weighing", name, fact)
            elif name in self._unused_parts:
                yield _parts_decision(name, self._unused_parts[name])
            elif role == "label":
                yield Decision(
                    "label", name, f"{column} is a label, and no input: it has {reason}."
                )
            elif role == "ignore" and name not in filtered:
                yield Decision("left out", name, f"{column} is ignored: {reason}.")


def _parts_decision(name: str, unused: list[UnusedPart]) -> Decision:
    def names(parts: list[UnusedPart]) -> str:
        return joined([_PART_NAMES.get(part, part) for part, _ in parts])

    clauses = []
    if repeated := [part for part in unused if part.repeats]:
        twins = joined([quoted(str(part.repeats)) for part in repeated])
        clauses.append(f"its {names(repeated)}, which the table has as {twins}")
    if idle := [part for part in unused if not part.repeats]:
        clauses.append(f"its {names(idle)}, for which the rows show no effect")
    # The day of the month seldom matters, so leaving out that alone is routine.
    is_routine = unused == [UnusedPart("day")]
    fact = f"Column {quoted(name)} is used without {', and '.join(clauses)}."
    return Decision("day of the month" if is_routine else "date parts", name, fact)
