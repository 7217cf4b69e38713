"""Ask the user about the inputs that may be outcomes.

The rows often cannot tell a cause, such as a diamond's weight, from an outcome. `outcomes.py` acts
where they can. What is left stays an input, and is asked about here. The checks never raise.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from embedder.base import limits
from embedder.base.notes import Note, Remedy
from embedder.base.text import quoted
from embedder.tables.reading import Table
from embedder.tables.roles.conditions import chosen_rows
from embedder.tables.roles.leakage.search import Relation, find_relations
from embedder.tables.roles.training_roles import Roles

_latest: "WeakKeyDictionary[Table, tuple[Roles, list[Relation]]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class InputQuestion:
    """A question about inputs that determine the target, or nearly.

    Its sentences name columns, and never a cell's value.
    """

    relation: Relation
    target: str

    @property
    def columns(self) -> tuple[str, ...]:
        return self.relation.columns

    @property
    def fact(self) -> str:
        relation, is_one = self.relation, len(self.columns) == 1
        noun, gives, fixes = ("Column", "gives", "fixes") if is_one else ("Columns", "give", "fix")
        if relation.is_exact:
            claim = f"{gives} the target {quoted(self.target)} away"
        else:
            claim = f"nearly {fixes} the target {quoted(self.target)}"
        return f"{noun} {self._names} {claim}: {self._explanation()}."

    @property
    def question(self) -> str:
        target = quoted(self.target)
        if len(self.columns) == 1:
            return f"Is {self._names} a cause of {target}, known beforehand, or a result too?"
        return f"Are {self._names} causes of {target}, known beforehand, or results too?"

    @property
    def if_kept(self) -> str:
        rest = "next to nothing" if self.relation.is_exact else "not which are high or low in it"
        return (
            f"The maps compare categories at the same {self._names}, wherever the rows allow. "
            f"They then show only what is left of {quoted(self.target)}"
            f"{':' if self.relation.is_exact else ','} "
            f"{rest}."
        )

    @property
    def if_left_out(self) -> str:
        return (
            f"The maps show how categories differ in {quoted(self.target)} itself, including "
            f"what comes through {self._names}."
        )

    @property
    def _names(self) -> str:
        *first, last = map(quoted, self.columns)
        return f"{', '.join(first)} and {last}" if first else last

    def _explanation(self) -> str:
        relation, target = self.relation, quoted(self.target)
        mostly = "" if relation.is_exact else "nearly "
        return {
            "in step": f"{target} rises or falls in step with "
            + ("it" if len(self.columns) == 1 else "each"),
            "cut-off": f"the class {mostly}always follows from the value",
            "within": f"for each {quoted(relation.group)}, the two are {mostly}in proportion",
            "lookup": f"a category {mostly}always has the same {target}",
            "bands": f"its categories are {mostly}separate ranges of {target}",
            "blank": f"the class {mostly}always follows from whether it is blank",
            "sum": f"{target} follows {self._formula('a constant', '+', '−')}",
            "product": f"{target} follows {self._formula('1', '×', '÷')}",
            "weighted": f"{target} is a weighted sum of them",
        }[relation.kind]

    def _formula(self, start: str, plus: str, minus: str) -> str:
        """Write the relation as a formula. It opens with `start` only if no term is positive."""
        terms = sorted(zip(self.relation.signs, self.columns, strict=False), key=lambda t: -t[0])
        text = "".join(f" {plus if sign > 0 else minus} {quoted(name)}" for sign, name in terms)
        return f"{start}{text}".removeprefix(f"{start} {plus} ")


@dataclass(frozen=True)
class RoleWarning:
    """A warning about some columns, in two wordings.

    `note` is for the person who trains. `for_the_run` is stored, so it holds no cell's value.
    """

    columns: tuple[str, ...]
    note: str
    for_the_run: str


def input_questions(table: Table, roles: Roles) -> list[InputQuestion]:
    """Return a question for each set of inputs that may leak the target."""
    rows = chosen_rows(table, roles.where)
    if (known := _latest.get(rows)) is None or known[0] != roles:
        known = _latest[rows] = roles, find_relations(rows, roles)
    return [InputQuestion(relation, roles.target) for relation in known[1]]


def crowded_columns(table: Table, roles: Roles) -> list[str]:
    """Return a warning for each column with more categories than the limit."""
    return [warning.note for warning in _crowding_warnings(table, roles)]


def warnings_about(table: Table, roles: Roles) -> list[RoleWarning]:
    """Return all the findings as warnings, for an interface that cannot ask questions."""
    warnings = []
    for question in input_questions(table, roles):
        text, is_one = f"{question.fact} {question.if_kept}", len(question.columns) == 1
        action = (
            "If it is a result too, leave it out"
            if is_one
            else "Leave out any that is a result too"
        )
        note = Note(text, "possible-result", Remedy(action, "ignore", question.columns))
        warnings.append(RoleWarning(question.columns, note, text))
    return warnings + _crowding_warnings(table, roles)


def _crowding_warnings(table: Table, roles: Roles) -> list[RoleWarning]:
    warnings = []
    for name in roles.categorical:
        count = len(chosen_rows(table, roles.where).labels(name).categories)
        if count > limits.MAX_CATEGORIES:
            text = (
                f"Column {quoted(name)} has {count:,} categories, and the limit is "
                f"{limits.MAX_CATEGORIES:,}. The most frequent are kept and the rest are pooled."
            )
            warnings.append(RoleWarning((name,), text, text))
    return warnings
