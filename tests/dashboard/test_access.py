"""Every page and action, as the owner, an editor, a viewer, a stranger and nobody.

Claims are handed straight to the pages here. tests/browser/test_signing_in.py gets real ones.
"""

import ast
import json
import shutil
import threading
import time
from dataclasses import asdict, replace
from types import SimpleNamespace

import pytest
import streamlit as st

import app  # noqa: F401  Imported under a test's sign-in, it would check that test's secrets.
from embedder.base.paths import APP_FOLDER
from embedder.dashboard import navigation, workspace
from embedder.dashboard.access import VisitorLibrary
from embedder.dashboard.serving import visitors
from embedder.dashboard.setup import training
from embedder.errors import EmbedderError
from embedder.runs import StoredRun
from embedder.runs.annotations import Annotations, SavedView
from embedder.runs.library import catalogue
from embedder.runs.library.permissions import Grant, Level, Named, People, Sharing
from embedder.runs.map_state import MapState
from tests.dashboard.acting import buttons, press, text

PEOPLE = ("owner", "editor", "viewer", "stranger", "nobody")
OWNER, EDITORS, VIEWERS, SIGNED_IN = PEOPLE[:1], PEOPLE[:2], PEOPLE[:3], PEOPLE[:4]
RELEASED = APP_FOLDER / "tests/fixtures/runs"
NAME, UNUSED_ID = "Salaries", "f" * 10

# Who finds the run on each page. The pages that build a run show none.
PAGES = {
    "data": (),
    "tag": (),
    "train": (),
    "evaluate": (),
    "overview": VIEWERS,
    "maps": VIEWERS,
    "model": VIEWERS,
    "compare": VIEWERS,
    "segments": VIEWERS,
    "matches": VIEWERS,
    "share": VIEWERS,
    "predict": VIEWERS,
    "library": VIEWERS,
}
# Who is offered each button that changes the run.
BUTTONS = {
    "library": {"Rename": EDITORS, "Access": OWNER, "Delete": OWNER},
    "maps": {"Save the view": EDITORS, "Who has access": OWNER},
    "segments": {"Save": EDITORS},
    "share": {"Remove": EDITORS, "Download the copy": VIEWERS, "Download the whole run": OWNER},
}
# For whom each way to the library reaches the run.
ACTIONS = {
    "load": (VIEWERS, lambda runs, run: runs.load(run.id)),
    "download": (VIEWERS, lambda runs, run: runs.download(run.id)),
    "download_whole": (OWNER, lambda runs, run: runs.download_whole(run.id)),
    "loss": (VIEWERS, lambda runs, run: runs.loss(run.id) == ""),
    "sharing": (VIEWERS, lambda runs, run: runs.sharing(run.id)),
    "listing": (VIEWERS, lambda runs, run: runs.listing().entries),
    "may": (EDITORS, lambda runs, run: runs.may(run.id, Level.EDIT)),
    "annotate": (EDITORS, lambda runs, run: not runs.annotate(run.id, lambda _: Annotations())),
    "add": (EDITORS, lambda runs, run: not runs.add(noted(run, "Imported.")).is_new),
    "share": (OWNER, lambda runs, run: not runs.share(run.id, only_the_owner)),
    "delete": (OWNER, lambda runs, run: not runs.delete(run.id)),
}
REACH_NO_RUN = {"people", "log"}


def noted(run, notes):
    return replace(run, annotations=Annotations(notes=notes))


def with_id(run, run_id):
    return replace(run, manifest=run.manifest.model_copy(update={"id": run_id}))


def only_the_owner(now):
    return Sharing(owner=now.owner)


def claims(name, **changes):
    known = {"is_logged_in": True, "iss": "provider", "sub": name, "iat": time.time()}
    address = {"email": f"{name}@example.com", "email_verified": True}
    return {} if name == "nobody" else known | address | changes


def everything_on(page):
    return "\n".join(str(node.proto) for node in page._tree if getattr(node, "proto", None))


def files_of(library, run):
    return {path.name: path.read_bytes() for path in library.folder.glob(f"{run.id}*")}


@pytest.fixture
def team(library, open_page, shops_run, monkeypatch):
    """A server with sign-in, and a run that its owner shared before the others first came."""
    provider = dict.fromkeys(visitors.SERVER_KEYS + visitors.PROVIDER_KEYS, "x")
    secrets = {"auth": provider, "embedder": {"may_sign_in": ["example.com"]}}
    monkeypatch.setenv("EMBEDDER_SIGN_IN", "1")
    monkeypatch.setattr(st, "secrets", secrets)
    monkeypatch.setattr(workspace, "_workspaces", {})
    arriving = {}
    monkeypatch.setattr(
        visitors, "tab_claims", lambda: st.session_state.setdefault("claims", dict(arriving))
    )
    view = SavedView(name="A view", state=MapState(column="store"))
    run = replace(shops_run, annotations=Annotations(name=NAME, views=(view,)))
    rights = {"editor": "edit", "viewer": "view"}
    grants = [Grant(to=Named(address=f"{n}@example.com"), right=r) for n, r in rights.items()]
    library.add(run, Sharing(owner=visitors.admit(claims("owner")).person.named, grants=grants))

    def page(name, who, **query):
        arriving.clear()
        arriving.update(claims(who))
        return open_page(name, **query)

    def runs(who, **changes):
        return VisitorLibrary(library, {}, visitors.admit(claims(who, **changes)))

    return SimpleNamespace(run=run, page=page, runs=runs, rules=secrets["embedder"])


def test_the_tables_leave_nothing_out():
    in_navigation = {name for pages in navigation.SECTIONS.values() for name in pages}
    assert set(PAGES) == in_navigation == {path.stem for path in APP_FOLDER.glob("pages/*.py")}
    methods = {name for name in vars(VisitorLibrary) if not name.startswith("_")}
    assert methods == set(ACTIONS) | REACH_NO_RUN


def test_no_page_has_another_way_to_runs():
    dashboard, round_about = APP_FOLDER / "embedder/dashboard", {"Library", "api", "load"}
    found = set()
    for path in (*APP_FOLDER.glob("pages/*.py"), *dashboard.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", ""), *(alias.name for alias in node.names)]
                if round_about & {part for name in names for part in name.split(".")}:
                    found.add(path.relative_to(APP_FOLDER).as_posix())
    assert found == {"embedder/dashboard/access.py"}


@pytest.mark.parametrize("name", PAGES)
def test_who_finds_the_run_on_a_page(team, name):
    pages = {who: team.page(name, who, run=team.run.id) for who in PEOPLE}
    assert tuple(who for who in PEOPLE if NAME in everything_on(pages[who])) == PAGES[name]
    for label, people in BUTTONS.get(name, {}).items():
        assert tuple(who for who in PEOPLE if label in buttons(pages[who])) == people, label
    assert list(buttons(pages["nobody"])) == ["Sign in"]
    missing = team.page(name, "stranger", run=UNUSED_ID)
    assert text(pages["stranger"]).replace(team.run.id, UNUSED_ID) == text(missing)


@pytest.mark.parametrize("name", [name for name, people in PAGES.items() if people])
def test_access_that_is_taken_away_is_gone_in_an_open_tab(team, name):
    page = team.page(name, "editor", run=team.run.id)
    assert NAME in everything_on(page)
    team.runs("owner").share(team.run.id, only_the_owner)
    assert NAME not in everything_on(page.run()) and not page.exception


@pytest.mark.parametrize("who", PEOPLE)
@pytest.mark.parametrize("action", ACTIONS)
def test_for_whom_an_action_reaches_the_run(team, library, action, who):
    people, act = ACTIONS[action]
    before = files_of(library, team.run)
    try:
        has_reached = bool(act(team.runs(who), team.run))
    except EmbedderError:
        has_reached = False
    assert has_reached == (who in people)
    assert has_reached or files_of(library, team.run) == before


def test_a_button_that_was_drawn_for_an_editor_does_nothing_for_a_viewer(team, library):
    page = team.page("share", "editor", run=team.run.id)
    team.runs("owner").share(team.run.id, lambda now: Sharing(owner=now.owner, everyone="view"))
    press(page, "Remove")
    assert len(library.load(team.run.id).annotations.views) == 1


def test_compare_does_not_reach_a_private_run(team):
    for run_id in ("a" * 10, "b" * 10):
        team.runs("stranger").add(noted(with_id(team.run, run_id), ""))
    page = team.page("compare", "stranger", **{"run": "a" * 10, "with": team.run.id})
    assert NAME not in everything_on(page) and page.query_params["with"] in ("b" * 10, ["b" * 10])


def test_only_those_who_may_edit_get_the_whole_run(team, monkeypatch):
    def stores(who):
        return len(team.runs(who).load(team.run.id).column("store"))

    def set_threshold(who, min_rows):
        team.runs(who).annotate(team.run.id, lambda now: now.model_copy(update=min_rows))

    # Each store has 100 rows, and each sky about 300.
    with pytest.raises(EmbedderError, match="Only this run's owner"):
        set_threshold("editor", {"min_rows": 1})
    set_threshold("owner", {"min_rows": 101})
    assert stores("owner") == stores("editor") == 6
    assert team.runs("viewer").load(team.run.id).columns == ["sky"]
    assert StoredRun.from_file(team.runs("owner").download(team.run.id)).columns == ["sky"]
    monkeypatch.setenv("EMBEDDER_READ_ONLY", "1")
    assert team.runs("owner").load(team.run.id).columns == ["sky"]
    with pytest.raises(EmbedderError, match="read-only"):
        team.runs("owner").download_whole(team.run.id)


def test_importing_a_hidden_run_gives_one_copy_of_ones_own(team):
    runs = team.runs("stranger")
    assert [runs.add(noted(team.run, notes)).is_new for notes in ("One.", "Two.")] == [True, False]
    (copy,) = runs.listing().entries
    assert copy.id != team.run.id and copy.notes == "One.\n\nTwo."
    assert copy.id not in team.runs("owner")


def test_a_person_is_the_issuer_and_subject_and_not_the_address(team):
    assert team.run.id in team.runs("viewer")
    for name in ("owner", "viewer"):
        assert team.run.id in team.runs(name, email="new@example.com")
        assert team.run.id not in team.runs(name, sub="a later holder of the address")
        assert team.run.id not in team.runs(name, iss="another provider")


@pytest.mark.parametrize(
    "changes",
    [
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None},
        {"email": "owner@notexample.com"},
        {"email": "owner@example.com.example.org"},
        {"email": "example.com"},
        {"iat": time.time() - 25 * 3600},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_claims_that_let_nobody_in(team, changes):
    with pytest.raises((visitors.NotAdmitted, visitors.SignedOut)):
        team.runs("owner", **changes)


@pytest.mark.parametrize("issuer", ["https://accounts.google.com", "accounts.google.com"])
def test_a_google_account_is_of_a_domain_only_if_the_domain_manages_it(team, issuer):
    team.rules |= {"admins": ["example.com"], "may_train": ["@example.com"]}
    managed = team.runs("stranger", iss=issuer, hd="example.com").visitor
    assert managed.is_admin and managed.may_train
    for personal in ({}, {"hd": "example.org"}):
        with pytest.raises(visitors.NotAdmitted, match="A personal account for stranger@"):
            team.runs("stranger", iss=issuer, **personal)
    team.rules["may_sign_in"] = ["stranger@example.com"]
    named = team.runs("stranger", iss=issuer).visitor
    assert named.is_admitted and not named.is_admin and not named.may_train


@pytest.mark.parametrize("takes_writes", [True, False])
def test_signing_out_ends_that_sign_in_only(team, library, monkeypatch, caplog, takes_writes):
    first, second = claims("owner", nonce="1"), claims("owner", nonce="2")
    monkeypatch.setattr(visitors, "tab_claims", lambda: first)
    monkeypatch.setattr(st, "logout", lambda: None)
    if not takes_writes:
        (library.folder / "signed-out").write_text("A file is in the way.")
    visitors.sign_out()
    assert ("will not outlast a restart" in caplog.text) != takes_writes
    with pytest.raises(visitors.SignedOut):
        visitors.admit(first)
    assert visitors.admit(second).is_admitted


def test_entra_verifies_an_address_in_its_own_way(team):
    assert team.run.id in team.runs("owner", email_verified=None, xms_edov=True)


def test_someone_taken_off_the_list_loses_what_they_had_in_hand(team):
    runs = team.runs("owner")
    team.rules["may_sign_in"] = ["editor@example.com"]
    assert team.run.id not in runs
    with pytest.raises(EmbedderError):
        runs.add(with_id(team.run, UNUSED_ID))


def test_only_those_named_may_train(team):
    team.rules["may_train"] = ["owner@example.com"]
    assert "Use bikes" in buttons(team.page("data", "owner"))
    for name in navigation.FOR_TRAINERS:
        assert team.page(name, "editor").title[0].value == "Training is not open to you"
    assert "Train again" not in buttons(team.page("library", "editor"))


def test_a_misspelt_rule_shuts_the_server(team):
    team.rules["may_trian"] = []
    page = team.page("library", "owner")
    assert "'may_trian' under [embedder]" in text(page) and NAME not in everything_on(page)


def test_a_person_has_one_training_in_the_queue_and_owns_its_run(team, library, monkeypatch):
    may_end = threading.Event()

    def train_and_save(*arguments, library, scheduler):
        may_end.wait(60)
        library.add(run := with_id(team.run, UNUSED_ID))
        return training.Trained(run)

    monkeypatch.setattr(training, "train_and_save", train_and_save)
    press(team.page("data", "stranger"), "Use bikes")
    first, second = (team.page("tag", "stranger") for _ in range(2))
    press(first, "Train")
    (space,) = workspace.workspaces()
    started = space.jobs[training.TRAINING]
    press(second, "Train")
    assert space.jobs[training.TRAINING] is started
    may_end.set()
    assert started.job.finished.wait(60)
    assert [UNUSED_ID in team.runs(who) for who in SIGNED_IN] == [False, False, False, True]


def levels(team, run_id):
    """The most that each of those who are signed in may do with the run."""
    return [max(level for level in Level if team.runs(who).may(run_id, level)) for who in SIGNED_IN]


def test_a_run_with_no_owner_is_for_administrators_until_one_gives_it_out(team, library):
    team.rules["admins"] = ["owner@example.com"]
    library.add(with_id(team.run, UNUSED_ID))
    assert levels(team, UNUSED_ID) == [Level.OWN, Level.NONE, Level.NONE, Level.NONE]
    assert not team.runs("stranger").listing().entries
    assert UNUSED_ID in VisitorLibrary(library, {}, None)

    grant = Grant(to=Named(address="viewer@example.com"), right="view")
    team.runs("owner").share(UNUSED_ID, lambda now: now.model_copy(update={"grants": (grant,)}))
    assert levels(team, UNUSED_ID) == [Level.OWN, Level.NONE, Level.VIEW, Level.NONE]
    assert UNUSED_ID not in VisitorLibrary(library, {}, None)


def test_a_released_index_does_not_list_a_run_with_no_owner_for_everyone(team, library):
    """That index says "everyone" for a run with no sharing file."""
    library.add(with_id(team.run, UNUSED_ID))
    (entry,) = (
        e for e in catalogue.Catalogue(library.folder).listing().entries if e.id == UNUSED_ID
    )
    status = library.path(UNUSED_ID).stat()
    stamp = [status.st_mtime_ns, status.st_ctime_ns, status.st_size, 0]
    stored = asdict(entry) | {"sharing": {"owner": None, "everyone": "view", "grants": []}}
    index = json.dumps({UNUSED_ID: [stamp, stored]}, default=str)
    (library.folder / catalogue.INDEX).write_text(index)
    assert not team.runs("stranger").listing().entries


@pytest.mark.parametrize(("everyone", "level"), [("view", 1), ("edit", 2), (None, 0)])
def test_what_an_administrator_chose_for_a_run_with_no_owner_holds(team, library, everyone, level):
    stored = json.dumps({"owner": None, "everyone": everyone, "grants": []})
    (library.folder / f"{team.run.id}.sharing.json").write_text(stored)
    assert levels(team, team.run.id) == [level] * 4
    assert (team.run.id in VisitorLibrary(library, {}, None)) == bool(everyone)


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_a_format_2_library_opens_for_its_owner_editor_and_viewer(team, library, task):
    run = StoredRun.from_file(RELEASED / f"format-2-{task}.embedder")
    shutil.copy(RELEASED / f"format-2-{task}.embedder", library.path(run.id))
    shutil.copy(
        RELEASED / f"format-2-{task}.sharing.json", library.folder / f"{run.id}.sharing.json"
    )
    found = {}
    for who in SIGNED_IN:
        named = Named(address=f"{who}@example.com", person=f"https://id.example.com {who}")
        visitor = visitors.Visitor(People(seen=(named,)).person(named), "example.com")
        runs = VisitorLibrary(library, {}, visitor)
        found[who] = max(level for level in Level if runs.may(run.id, level))
        assert (run.id in [entry.id for entry in runs.listing().entries]) == (who in VIEWERS)
        if who in VIEWERS:
            assert runs.load(run.id).name == run.name
        if who in EDITORS:
            assert runs.load(run.id).annotations == run.annotations
    assert list(found.values()) == [Level.OWN, Level.EDIT, Level.VIEW, Level.NONE]


def test_damaged_sharing_leaves_a_run_to_the_administrators(team, library):
    team.rules["admins"] = ["stranger@example.com"]
    (library.folder / f"{team.run.id}.sharing.json").write_text("{")
    assert [team.run.id in team.runs(who) for who in SIGNED_IN] == [False, False, False, True]


def test_a_server_without_sign_in_hides_owned_runs_and_the_command_line_does_not(
    team, library, command
):
    assert not VisitorLibrary(library, {}, None).listing().entries
    assert NAME in command("runs").stdout and NAME in command("show", team.run.id).stdout
