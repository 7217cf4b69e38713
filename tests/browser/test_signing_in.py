"""Sign-in against a real OpenID Connect provider, and what it keeps private."""

import json
import zipfile
from dataclasses import replace

import oidc_provider_mock
import pytest

from embedder.runs.library import Library
from embedder.runs.library.permissions import Named, Sharing
from tests.browser.driving import (
    Server,
    choose,
    expect,
    free_port,
    picture_choices,
    press,
    query,
    settle,
    upload,
)
from tests.browser.viewing import Walk, walk_through_run
from tests.runs.privacy.tables import annotated_pay_run, pay_table, small_labels

CLAIMS = {
    name: {"email": f"{name}@example.com", "email_verified": True}
    for name in ("owner", "viewer", "stranger", "admin")
} | {
    "unverified": {"email": "admin@example.com", "email_verified": False},
    "outsider": {"email": "outsider@example.org", "email_verified": True},
}
SECRETS = """
[auth]
redirect_uri = "{server}oauth2callback"
cookie_secret = "a secret that only these tests have any use for"
client_id = "embedder"
client_secret = "secret"
server_metadata_url = "http://localhost:{port}/.well-known/openid-configuration"

[embedder]
may_sign_in = ["example.com"]
admins = ["admin@example.com"]
"""


@pytest.fixture(scope="module")
def team(browser, tmp_path_factory):
    users = [oidc_provider_mock.User(sub=name, claims=claims) for name, claims in CLAIMS.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        with oidc_provider_mock.run_server_in_thread(user_claims=users) as provider:
            server = Server(tmp_path_factory.mktemp("team"), "--sign-in")
            (server.folder / ".streamlit").mkdir()
            secrets = SECRETS.format(server=server.url(), port=provider.server_port)
            (server.folder / ".streamlit/secrets.toml").write_text(secrets)
            yield server.start()
            server.stop()
    assert "Traceback" not in server.log


@pytest.fixture
def signed_in(visitor, team):
    def arrive(name, address=None):
        page = visitor()
        page.goto(address or team.url("library"))
        press(page, "Sign in")
        page.get_by_role("button", name=name, exact=True).first.click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page

    return arrive


def fetched(page, address):
    return page.context.request.get(address).status


def test_a_run_is_private_until_shared_and_again_afterwards(signed_in, visitor, team, shops_run):
    owner = signed_in("owner")
    owner.get_by_role("button", name="Import").click()
    file = {"name": "a.embedder", "mimeType": "application/zip", "buffer": shops_run.to_bytes()}
    upload(owner, file)
    expect(owner.get_by_text("· private ·")).to_be_visible()
    owner.keyboard.press("Escape")

    link = team.url("maps", run=shops_run.id, column="sky", view="pattern")
    viewer = signed_in("viewer", link)
    expect(viewer.get_by_text(f"The library has no run '{shops_run.id}'")).to_be_visible()
    assert query(viewer) == {"run": shops_run.id, "column": "sky", "view": "pattern"}

    owner.goto(link)
    press(owner, "Link")
    expect(owner.get_by_text("This run is private, so it opens only for you.")).to_be_visible()
    owner.goto(team.url("library"))
    press(owner, "Access")
    owner.get_by_label("Add people").fill("Viewer, The <Viewer@example.com>")
    press(owner, "Add")
    expect(owner.get_by_role("combobox", name="viewer")).to_be_visible()
    viewer.reload()
    with picture_choices(viewer):
        expect(viewer.get_by_role("radio", name="Learned pattern")).to_be_checked()

    viewer.goto(team.url("share", run=shops_run.id))
    with viewer.expect_download() as run_file:
        viewer.get_by_role("button", name="Download the copy").click()
    with zipfile.ZipFile(run_file.value.path()) as archive:
        assert not any(b"example.com" in archive.read(name) for name in archive.namelist())
    with viewer.expect_download() as report:
        viewer.get_by_role("button", name="Download the report").click()
    addresses = [run_file.value.url, report.value.url]
    for other in (signed_in("stranger"), visitor()):
        assert [fetched(other, address) for address in addresses] == [404, 404]
    assert fetched(viewer, report.value.url) == 200

    choose(owner, "viewer", "No access")
    expect(owner.get_by_role("combobox", name="viewer")).to_be_hidden()
    assert [fetched(viewer, address) for address in addresses] == [404, 404]
    viewer.keyboard.press("Escape")
    viewer.get_by_role("button", name="Download the export").click()
    expect(viewer.get_by_text(f"The library has no run '{shops_run.id}'")).to_be_visible()

    lines = map(json.loads, (team.library / "activity.log").read_text().splitlines())
    done = [(n["address"].split("@")[0], n["action"]) for n in lines if n["runs"] == [shops_run.id]]
    downloads = [("viewer", "download")] * 2
    assert done == [("owner", "add"), ("owner", "share"), *downloads, ("owner", "share")]


def test_a_viewer_finds_no_small_category_on_any_page_or_in_any_download(signed_in, team, small):
    table = pay_table(1)
    run, largest = annotated_pay_run(table, small), table["division"].mode()[0]
    owned = Sharing(owner=Named(address="owner@example.com"), everyone="view")
    Library(team.library).add(run, owned)
    try:
        walk = walk_through_run(signed_in("viewer"), team, run, "division", largest)
        assert walk.found([largest, *small_labels(table)]) == {largest}
        kinds = {name.rpartition(".")[2] for name in walk.files}
        assert kinds == {"csv", "embedder", "html", "xlsx", "zip"}
        # The owner's page has them, so the search would have found them.
        walk = Walk(signed_in("owner"))
        walk.open(team.url("maps", run=run.id, column="division"))
        assert len(walk.found(small_labels(table))) > 5
    finally:
        Library(team.library).delete(run.id)


def test_an_administrator_gives_an_old_run_an_owner(signed_in, team, shops_run):
    old = replace(shops_run, manifest=shops_run.manifest.model_copy(update={"id": "0" * 10}))
    Library(team.library).add(old)
    stranger = signed_in("stranger")
    expect(stranger.get_by_text("There are no runs yet.")).to_be_visible()
    admin = signed_in("admin", team.url("model", run=old.id))
    admin.get_by_role("button", name="Who has access").click()
    admin.get_by_label("New owner").fill("owner@example.com")
    press(admin, "Hand it over")
    press(admin, "Yes, hand it over")
    expect(admin.get_by_role("dialog")).to_be_hidden()
    assert Library(team.library).sharing(old.id).owner.address == "owner@example.com"


def test_handing_over_asks_first_and_leaves_the_owner_an_editor(signed_in, team, shops_run):
    run = replace(shops_run, manifest=shops_run.manifest.model_copy(update={"id": "1" * 10}))
    page, library = signed_in("owner"), Library(team.library)
    owner = library.people().holder("owner@example.com")
    library.add(run, before := Sharing(owner=owner))
    try:
        page.goto(team.url("model", run=run.id))
        page.get_by_role("button", name="Who has access").click()
        for answer in ("Cancel", "Yes, hand it over"):
            page.get_by_text("Give it another owner").click()
            page.get_by_label("New owner").fill("tpyo@example.com")
            press(page, "Hand it over")
            expect(page.get_by_text("tpyo@example.com has never signed in")).to_be_visible()
            assert library.sharing(run.id) == before
            press(page, answer)
        expect(page.get_by_role("dialog")).to_be_hidden()
        sharing = library.sharing(run.id)
        assert sharing.owner.address == "tpyo@example.com"
        assert [(grant.to, grant.right) for grant in sharing.grants] == [(owner, "edit")]
    finally:
        library.delete(run.id)


@pytest.mark.parametrize(
    ("name", "refusal"),
    [("unverified", "no verified email address"), ("outsider", "may not use this server")],
)
def test_the_provider_alone_lets_nobody_in(signed_in, name, refusal):
    page = signed_in(name)
    expect(page.get_by_text(refusal)).to_be_visible()
    expect(page.get_by_role("heading", name="Library")).to_be_hidden()


def test_signing_out_holds_in_the_other_tab_and_after_a_restart(signed_in, visitor, team):
    first = signed_in("stranger")
    second = first.context.new_page()
    second.goto(team.url("library"))
    expect(second.get_by_role("heading", name="Library")).to_be_visible()
    kept = visitor()
    kept.context.add_cookies(first.context.cookies())
    kept.goto(team.url("library"))
    expect(kept.get_by_role("heading", name="Library")).to_be_visible()
    settle(first)
    press(first, "Sign out")
    first.wait_for_url("**/end_session*")
    second.get_by_role("link", name="Overview").click()
    expect(second.get_by_role("heading", name="Sign in to Embedder")).to_be_visible()
    team.stop()
    team.start()
    kept.goto(team.url("library"))
    expect(kept.get_by_role("heading").first).to_have_text("Sign in to Embedder")


def test_a_provider_that_is_down_gives_a_message_and_a_way_back(page, tmp_path):
    server = Server(tmp_path, "--sign-in")
    (tmp_path / ".streamlit").mkdir()
    secrets = SECRETS.format(server=server.url(), port=free_port())
    (tmp_path / ".streamlit/secrets.toml").write_text(secrets)
    server.start()
    try:
        page.goto(server.url("library"))
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text("The sign-in provider did not answer")).to_be_visible()
        page.get_by_role("link", name="Back to Embedder").click()
        expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    finally:
        server.stop()
