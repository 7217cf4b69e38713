"""Reading a database on the Data page, and what a visitor cannot reach through it."""

import sqlite3
import time
from contextlib import closing

import pytest
import sqlalchemy as sa
import streamlit as st

from embedder.dashboard import workspace
from embedder.dashboard.launcher import ALLOWED_HOSTS, DATABASE_URLS, OPEN_TO_EVERYONE, SIGN_IN
from embedder.dashboard.serving import visitors
from embedder.dashboard.setup import database
from embedder.dashboard.setup.database import Place
from embedder.runs import TargetRun
from embedder.tables.reading import Origin
from tests.dashboard.acting import buttons, press, text, upload, visit
from tests.postgres import PASSWORD

SUNNY = "SELECT * FROM page_shops WHERE sky = 'sun'"
pytestmark = pytest.mark.usefixtures("jobs_at_once")


@pytest.fixture(scope="session")
def shop_file(shops, tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.db"
    with closing(sqlite3.connect(path)) as connection:
        shops.to_sql("page_shops", connection, index=False)
        shops[:20].to_sql("*few*", connection, index=False)
    return path


@pytest.fixture(scope="session")
def shop_server(shops, postgres):
    shops.to_sql("page_shops", sa.create_engine(postgres, poolclass=sa.NullPool), index=False)
    return postgres.replace(f":{PASSWORD}", "")


@pytest.fixture
def name_connections(monkeypatch):
    return lambda **named: monkeypatch.setattr(st, "secrets", {"connections": named})


@pytest.fixture(params=[OPEN_TO_EVERYONE, ALLOWED_HOSTS, SIGN_IN])
def team_rules(request, monkeypatch, shop_file):
    """The [embedder] section of a server that others can reach, and that has three connections."""
    rules = {"may_sign_in": ["example.com"]} if request.param == SIGN_IN else {}
    named = {name: {"url": f"sqlite:///{shop_file}"} for name in ("shop", "shops", "payroll")}
    claims = {"is_logged_in": True, "iss": "provider", "sub": "analyst", "iat": time.time()}
    claims |= {"email": "analyst@example.com", "email_verified": True}
    monkeypatch.setenv(request.param, "maps.example.com" if request.param == ALLOWED_HOSTS else "1")
    monkeypatch.setattr(st, "secrets", {"connections": named, "embedder": rules})
    monkeypatch.setattr(visitors, "tab_claims", lambda: claims)
    monkeypatch.setattr(workspace, "_workspaces", {})
    if request.param == SIGN_IN:
        rules["admins"] = [claims["email"]]
    return rules


@pytest.fixture
def fetches(monkeypatch):
    """The table and query of each fetch that the page makes."""
    made, fetch = [], database.fetch

    def noted(database, table, query, *arguments, **options):
        made.append((table, query))
        return fetch(database, table, query, *arguments, **options)

    monkeypatch.setattr(database, "fetch", noted)
    return made


@pytest.fixture
def train_again(open_page, shops_run):
    def opened(**origin):
        manifest = shops_run.manifest
        reading = manifest.reading.model_copy(update={"origin": Origin(**origin)})
        run = TargetRun(manifest.model_copy(update={"reading": reading}), shops_run.arrays)
        return press(open_page("library", run), "Train again")

    return opened


def connect(page, password):
    page.text_input[-1].set_value(password)
    return press(page, "Connect")


def test_an_uploaded_file_is_browsed_previewed_and_read(open_page, shop_file, orders, shops):
    page = upload(open_page("data"), shop_file.read_bytes(), "shop.db")
    assert page.selectbox("db-table").options == ["*few*", "page_shops"]
    page.selectbox("db-table").select("page_shops").run()
    assert page.dataframe[0].value["store"].tolist() == shops["store"][:50].tolist()
    assert "page_shops**: 600 rows, 4 columns" in text(press(page, "Read all the rows"))
    press(visit(page, "tag"), "Train")
    assert orders[0].table.choices([]).origin == Origin(table="page_shops")


def test_a_failed_query_keeps_the_table_in_hand(open_page, shop_file, shops_csv):
    page = upload(upload(open_page("data"), shops_csv.read_bytes()), shop_file.read_bytes(), "a.db")
    page.radio("db-uses_query").set_value(True).run()
    for query, message in {"SELECT x": "no such column", f"{SUNNY} AND 0": "no rows"}.items():
        page.text_area("db-query").set_value(query).run()
        assert message in text(press(page, "Read all the rows"), "error")
    assert "mine.csv**: 600 rows" in text(press(page, "Close"))


def test_only_named_connections_are_offered(open_page, name_connections, shop_file):
    url = f"sqlite:///{shop_file}"
    name_connections(a={"url": url}, b={"url": url}, sheet={"type": "gsheets", "url": "x"})
    page = press(open_page("data"), "Or read from a database")
    assert page.selectbox("db-place").options == ["a", "b"]
    assert "--allow-database-urls" in text(page)
    assert not page.text_input
    page.selectbox("db-place").set_value(Place("connection", "b")).run()
    page.selectbox("db-table").select("*few*").run()
    assert "*few***: 20 rows" in text(press(page, "Read all the rows"))


def test_a_server_that_others_reach_offers_only_the_listed_connections(open_page, team_rules):
    page = press(open_page("data"), "Or read from a database")
    assert not page.selectbox
    assert '`connections = ["NAME"]` under `[embedder]`' in text(page)
    team_rules["connections"] = ["shops", "misspelt"]
    assert page.run().selectbox("db-place").options == ["shops"]
    page.selectbox("db-place").set_value(Place("connection", "shops")).run()
    page.selectbox("db-table").select("*few*").run()
    assert "*few***: 20 rows" in text(press(page, "Read all the rows"))


@pytest.mark.parametrize("team_rules", [OPEN_TO_EVERYONE], indirect=True)
@pytest.mark.parametrize("listed", ["shops", True, {"shops": False}])
def test_connections_that_are_not_given_as_a_list_offer_nothing(open_page, team_rules, listed):
    team_rules["connections"] = listed
    page = press(open_page("data"), "Or read from a database")
    assert not page.selectbox
    assert '`connections = ["NAME"]`' in text(page)


def test_train_again_does_not_reach_an_unlisted_connection(train_again, team_rules, fetches):
    team_rules["connections"] = ["shop"]
    page = train_again(connection="payroll", table="page_shops")
    assert "The run read the table **page_shops** of payroll" in text(page)
    assert page.selectbox("db-place").options == ["shop"]
    assert not {"Connect", "Read all the rows"} & set(buttons(page))
    assert not fetches


def test_a_connection_taken_off_the_list_closes_for_those_who_have_it_open(
    open_page, team_rules, fetches
):
    team_rules["connections"] = ["shop"]
    page = press(open_page("data"), "Or read from a database")
    page.radio("db-uses_query").set_value(True).run()
    page.text_area("db-query").set_value(SUNNY).run()
    team_rules["connections"] = []
    assert not {"Preview", "Read all the rows"} & set(buttons(press(page, "Read all the rows")))
    assert not fetches


def test_a_runs_url_is_not_followed_unless_urls_are_allowed(train_again, shop_file, fetches):
    page = train_again(url=f"sqlite:///{shop_file}", query=SUNNY)
    assert page.code[0].value == SUNNY
    assert "--allow-database-urls" in text(page)
    assert not {"Connect", "Read all the rows"} & set(buttons(page))
    assert not fetches
    assert "Or read from a database" in buttons(press(page, "Start afresh"))


@pytest.mark.parametrize("is_named", [False, True])
def test_train_again_shows_the_query_and_asks_for_the_password(
    train_again, shop_server, name_connections, monkeypatch, fetches, orders, shops, is_named
):
    monkeypatch.setenv(DATABASE_URLS, "1")
    name_connections(shop={"url": shop_server})
    page = train_again(query=SUNNY, **{"connection": "shop"} if is_named else {"url": shop_server})
    assert page.code[0].value == SUNNY
    assert "needs a password" in text(connect(page, ""), "info")
    assert "refused the sign-in" in text(connect(page, "wrong-pw"), "error")
    assert connect(page, PASSWORD).text_area("db-query").value == SUNNY
    assert not fetches
    assert PASSWORD not in text(page)
    press(visit(press(page, "Read all the rows"), "tag"), "Train")
    assert fetches == [(None, SUNNY)]
    assert len(orders[0].table) == (shops["sky"] == "sun").sum()
    assert orders[0].settings.layers == (16,)
    assert PASSWORD not in orders[0].table.choices([]).model_dump_json()


@pytest.mark.parametrize("variable", ["PGPASSWORD", "PGPASSFILE"])
def test_the_servers_own_password_is_used_only_if_the_operator_says_so(
    open_page, shop_server, name_connections, monkeypatch, tmp_path, variable
):
    (pgpass := tmp_path / "pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    pgpass.chmod(0o600)
    monkeypatch.setenv(variable, PASSWORD if variable == "PGPASSWORD" else str(pgpass))
    name_connections(shop={"url": shop_server})
    page = press(open_page("data"), "Or read from a database")
    assert "needs a password" in text(page, "info")
    assert "needs a password" in text(connect(page, ""), "info")
    assert "refused the sign-in" in text(connect(page, "wrong-pw"), "error")
    assert "page_shops" in connect(page, PASSWORD).selectbox("db-table").options

    name_connections(shop={"url": shop_server, "use_server_credentials": True})
    page = press(open_page("data"), "Or read from a database")
    assert "page_shops" in page.selectbox("db-table").options


@pytest.mark.parametrize("is_parameter", [False, True])
def test_the_url_field_has_no_password_after_disconnect(
    open_page, shop_server, postgres, monkeypatch, is_parameter
):
    monkeypatch.setenv(DATABASE_URLS, "1")
    page = press(open_page("data"), "Or read from a database")
    page.text_input[0].set_value(f"{shop_server}?password={PASSWORD}" if is_parameter else postgres)
    press(press(page, "Connect"), "Disconnect")
    assert [field.value for field in page.text_input] == [shop_server, ""]


def test_a_url_that_failed_stays_to_be_corrected_in_its_own_tab_only(
    open_page, postgres, monkeypatch
):
    monkeypatch.setenv(DATABASE_URLS, "1")
    page = press(open_page("data"), "Or read from a database")
    page.text_input[0].set_value(typed := f"{postgres}_misspelt")
    assert "Could not connect" in text(press(page, "Connect"), "error")
    assert page.text_input[0].value == typed
    assert open_page("data", beside=page).text_input[0].value == ""
