"""A copy counts people and not rows, and neither it nor two of them give one person's value."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import embedder
from benchmarks import leavers
from embedder import EmbedderError, Run
from embedder.base.progress import ignore_progress
from embedder.exports.report import report_html
from embedder.exports.shared_copy import what_is_left_out
from embedder.runs.annotations import Annotations
from embedder.settings import Settings
from embedder.tables.reading import ReadOptions
from embedder.tables.roles import RoleChoices, assign_roles
from embedder.tables.roles.people import suggest_people
from embedder.training.people import DistinctCounts
from embedder.training.table import TrainingTable
from embedder.training.workflow import train_and_save
from tests.paths import FIXTURES

STORED_RUNS = FIXTURES / "runs"
INPUTS = ["department", "trait 1", "trait 2", "trait 3", "month"]


def trained(table, **roles):
    return embedder.train(table, "pay", library=False, **roles, **leavers.QUICK)


@pytest.fixture(scope="module")
def table():
    return leavers.payroll(0, n_months=6)


@pytest.fixture(scope="module")
def run(table):
    return trained(table, categorical=["employee", *INPUTS])


def fewest_people(table, copy):
    """In any category or cell of which the copy has a figure."""
    fewest = []
    for name in copy.columns:
        fewest.append(
            table.groupby(name)["employee"].nunique()[list(copy.column(name).labels)].min()
        )
        for other in copy.column(name).facts.level_places:
            cells = copy.profile(name, other).query("rows > 0").set_index(["category", "level"])
            people = table.groupby([name, other])["employee"].nunique()
            fewest += people[cells.index].tolist()
    return min(fewest)


@pytest.mark.parametrize(
    ("name", "values", "is_people"),
    [
        ("employee", [f"E{n}" for n in range(20)], True),
        ("Customer Name", ["Ada L", "Bo K", "Cy D"], True),
        ("patientID", range(40), True),
        ("id_cliente", range(40), True),
        ("user_email", [f"u{n}@example.com" for n in range(20)], True),
        ("subject", range(1, 13), True),
        ("subject", ["Art", "Maths", "Music", "Latin", "Drama", "French", "History"], False),
        ("customer", ["retail", "trade"], False),
        ("email", ["yes", "no"], False),
        ("payroll_no", range(40), True),
        ("tax on payroll", range(11), False),
        ("Customers", range(40), False),
        ("age of patient", range(40), False),
        ("customer type", list("abcdefgh"), False),
        ("Store", range(40), False),
        ("Product Name", [f"P{n}" for n in range(20)], False),
    ],
)
def test_people_are_suggested_from_a_columns_name(name, values, is_people):
    table = embedder.read_table(pd.DataFrame({name: list(values) * 3, "pay": 1.5}))
    assert suggest_people(table) == ((name,) if is_people else ())


def test_a_plain_name_is_a_persons_only_in_a_table_about_people():
    for other, people in {"Monthly salary": ("Name",), "price": ()}.items():
        frame = pd.DataFrame({"Name": list("abcdefgh") * 3, other: np.arange(24) / 7})
        assert suggest_people(embedder.read_table(frame)) == people


def test_the_owner_is_told_what_is_hidden_and_why(run):
    told = what_is_left_out(run)
    counts = run.profile("department").set_index("category")["rows"].drop("Legal")
    assert f'give the small ones back: "department: {counts.idxmin()}".' in " ".join(told)
    assert "No column is marked as naming people" in what_is_left_out(run, person="")[1]
    assert what_is_left_out(run, 1)[0].startswith("Nothing is hidden or rounded.")
    with pytest.raises(EmbedderError, match='no figure of people, and "employee" names them'):
        run.share(columns="employee")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_an_input", [True, False])
def test_every_figure_is_of_enough_people(seed, is_an_input):
    table = leavers.payroll(seed, n_months=6)
    run = trained(table, categorical=["employee"] * is_an_input + INPUTS)
    copy = Run.from_file(run.share().to_bytes())
    assert copy.columns == INPUTS and "under 5 people" in copy.notes[0]
    assert fewest_people(table, copy) >= 5
    assert fewest_people(table, copy.share(min_rows=12)) >= 12
    assert len(copy.column("department")) == table["department"].nunique() - 2
    for text in (copy.manifest.model_dump_json(), report_html(run)):
        assert [label for label in {"Legal", *table["employee"]} if f'"{label}"' in text] == []


def test_the_owner_can_mark_no_column_or_mark_one_later(table, run, command, tmp_path):
    unmarked = trained(table, categorical=["employee", *INPUTS], person="")
    for copy in (unmarked.share(), run.share(person="")):
        assert len(copy.column("employee")) == 240 and "Legal" in copy.column("department").labels
    unmarked.save(path := tmp_path / "run.embedder")
    command("share", path, "--out", out := tmp_path / "copy.embedder", "--person", "Employee")
    marked = replace(unmarked, annotations=Annotations(people=("employee",)))
    for copy in (embedder.load(out), marked.share()):
        assert copy.columns == INPUTS and fewest_people(table, copy) >= 5
    with pytest.raises(EmbedderError, match='cannot count people by "boss"'):
        run.share(person="boss")


def test_the_commands_say_who_the_people_are_and_a_retrain_keeps_them(
    table, command, library, tmp_path
):
    table.to_csv(path := tmp_path / "pay.csv", index=False)
    assert json.loads(command("inspect", path, "--json").stdout)["people"] == ["employee"]
    first = command("train", path, "--no-target")
    assert '"employee" names people' in first.stderr and "--person ''" in first.stderr
    unmarked = command("train", path, "--no-target", "--person", "").stdout.strip()
    again = command("train", path, "--like", unmarked).stdout.strip()
    assert "employee" not in embedder.load(first.stdout.strip()).share().columns
    assert "Legal" not in embedder.load(first.stdout.strip()).share().column("department").labels
    assert "employee" in embedder.load(again).share().columns


def test_a_filter_names_nobody(table):
    run = trained(table, categorical=INPUTS, where=["employee != E0020", "department != Legal"])
    assert run.share().summary()["where"] == [
        f'{name} != "(withheld)"' for name in ("employee", "department")
    ]


def test_a_threshold_of_1_gives_every_person_and_exact_figures(table, run):
    shared = run.share(min_rows=1).profile("employee").set_index("category")["actual"]
    np.testing.assert_allclose(shared, table.groupby("employee")["pay"].mean()[shared.index])
    assert len(shared) == 240


@pytest.mark.parametrize("name", ["format-3-payroll", "format-3-payroll-copy"])
def test_a_copy_of_an_older_run_hides_its_people_and_their_small_groups(name):
    run = embedder.load(STORED_RUNS / f"{name}.embedder")
    copy = Run.from_file(run.share().to_bytes())
    assert "employee" in run.columns and copy.columns == ["department", "contract", "month"]
    # Legal is one person. Design is the next smallest, with six.
    assert copy.column("department").labels == ("Finance", "Sales", "Stores", "Support")
    whole, shared = (own.profile("department", "contract") for own in (run, copy))
    # Everyone has a row in each of eight months.
    assert whole["rows"].between(8, 32).any() and shared["rows"].min() >= 5 * 8
    assert "Legal" not in report_html(run) and "E0" not in copy.manifest.model_dump_json()


def test_people_are_counted_over_the_batches_of_a_large_file(table, tmp_path):
    table.to_csv(path := tmp_path / "pay.csv", index=False)
    source = TrainingTable.on_disk(path, ReadOptions(), ignore_progress)
    # A sample is a part of the rows, and so of the people.
    rows = np.arange(0, len(table), 7)
    source = replace(source, sample=source.sample.take(rows), positions=rows, row_numbers=rows + 1)
    roles = assign_roles(source.sample, "pay", RoleChoices(categorical=INPUTS))
    counted = train_and_save(source, roles, Settings(**leavers.QUICK), library=None).run
    column = counted.column("department")
    people = table.groupby("department")["employee"].nunique()
    assert list(column.arrays.people) == people[list(column.labels)].tolist()


def test_counts_are_exact_for_small_groups_and_never_too_high():
    rng, counts = np.random.default_rng(0), DistinctCounts(4)
    rows = pd.DataFrame({"group": rng.choice([-1, 0, 1, 2], 6000, p=[0.1, 0.002, 0.01, 0.888])})
    rows["person"] = pd.util.hash_array(rng.integers(900, size=len(rows)))
    for _, batch in rows.groupby(rows.index // 200):
        counts.add(batch["group"].to_numpy(), batch["person"].to_numpy())
    true = rows.groupby("group")["person"].nunique()
    assert list(counts.counts[[0, 1, 3]]) == [true[0], true[1], 0]
    assert 100 <= counts.counts[2] <= true[2]


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize("seed", range(3))
def test_a_group_of_equal_values_has_a_range_and_not_its_value(seed, scale):
    run = trained(leavers.payroll(seed), categorical=INPUTS[:-1], target_scale=scale)
    whole = run.profile("department").set_index("category").loc["Interns"]
    assert whole["actual"] == pytest.approx(21_437.18) == whole["adjusted"]
    copy = Run.from_file(run.share(min_rows=2).to_bytes())
    for name in copy.columns:
        shared = copy.profile(name)
        assert ((shared["high"] - shared["low"]) / shared["adjusted"]).min() > 0.01
        tables = [
            shared,
            *(copy.profile(name, other) for other in copy.column(name).facts.level_places),
        ]
        figures = pd.concat(tables)[["actual", "adjusted"]].to_numpy()
        assert not np.isclose(figures, 21_437.18, rtol=0, atol=1).any()
    interns = copy.profile("department").set_index("category").loc["Interns"]
    assert interns["low"] < 21_437.18 < interns["high"]


@pytest.mark.parametrize(("n_months", "n_traits"), [(1, 1), (3, 3)])
def test_two_runs_miss_a_leavers_pay_by_half_their_groups_spread(n_months, n_traits):
    tables = (leavers.payroll(seed, n_months=n_months, n_traits=n_traits) for seed in range(10))
    misses = pd.concat(leavers.misses(table, 4, seed) for seed, table in enumerate(tables))
    assert misses.median().min() >= 0.5


def test_the_whole_tables_mean_does_not_give_a_leaver_back_either(table):
    staff = table.drop_duplicates("employee").assign(age=lambda own: own["pay"] / 1500)
    for scale in ("linear", "log"):
        totals = []
        for rows in (staff, staff.iloc[:-1]):
            run = trained(rows, categorical=["department"], numeric=["age"], target_scale=scale)
            copy = run.share()
            target, (age,) = copy.manifest.encoder.target, copy.manifest.encoder.numeric
            centre = np.exp(target.centre) if target.log else target.centre
            column = copy.column("department")
            ages = rows.groupby("department")["age"].mean()[list(column.labels)]
            assert np.abs(column.arrays.companions[:, 0] - ages).min() > 1e-4
            totals.append(
                len(rows) * np.array([centre, target.overall or centre, 1500 * age.centre])
            )
        assert np.abs(np.subtract(*totals) - staff["pay"].iloc[-1]).min() > 500
