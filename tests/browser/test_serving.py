"""A real server: under foreign names, behind the manual's proxy, on Dask, full and idle."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest

from embedder.runs.library import Library
from tests.browser.driving import Server, expect, labels, press, settle, upload, wait_until
from tests.ports import free_port

DOCS = Path(__file__).parents[2] / "docs"
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def serving(folder, *flags, **options):
    server = Server(folder, *flags, **options).start()
    try:
        yield server
    finally:
        server.stop()
    assert "Traceback" not in server.log


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def proxied(tmp_path_factory, shops_run):
    """Started as the manual says for a proxy. Chromium takes maps.localhost for this machine."""
    section = (DOCS / "serving.md").read_text(encoding="utf-8").partition("## Behind a proxy")[2]
    command = re.findall(r"^embedder app --port 8501 --no-browser(.*)", section, re.M)[0]
    flags = command.replace("maps.example.com", "Maps.localhost").split()
    with serving(tmp_path_factory.mktemp("proxied"), *flags) as server:
        Library(server.library).add(shops_run)
        yield server


def without_tensorflow():
    """A server that is to train on a cluster starts no worker, which takes seconds and memory."""
    return f"--scheduler=tcp://127.0.0.1:{free_port()}"


def answers(server, **headers):
    """The status and text of a page and of the WebSocket, asked for on loopback."""
    found = []
    for path, own in (("/library", {}), ("/_stcore/stream", HANDSHAKE)):
        with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            connection.request("GET", path, headers=headers | own)
            response = connection.getresponse()
            found.append((response.status, response.read().decode()))
    return found


def statuses(server, **headers):
    return [status for status, _ in answers(server, **headers)]


@pytest.mark.parametrize("port", ["", ":443", ":9999", ":{own}"])
def test_a_foreign_name_is_refused_on_any_port(proxied, port):
    port = port.format(own=proxied.port)
    for name in ("127.0.0.1", "LOCALHOST", "[::1]", "maps.localhost"):
        assert statuses(proxied, Host=name + port) == [200, 101]
    for name in ("maps.example.com", "localhost.example.com", "[localhost", "192.0.2.7"):
        assert statuses(proxied, Host=name + port) == [400, 403]
    assert "--allow-host NAME" in answers(proxied, Host=f"maps.example.com{port}")[0][1]


def test_a_page_of_another_origin_is_refused_though_only_its_port_differs(proxied):
    host = f"localhost:{proxied.port}"
    assert statuses(proxied, Host=host, Origin=f"http://{host}") == [200, 101]
    for origin in ("http://localhost:9999", "http://localhost", "http://127.0.0.1:9999"):
        assert statuses(proxied, Host=host, Origin=origin) == [403, 403]


@pytest.mark.parametrize(
    ("names", "for_maps"), [([], [400, 403]), (["--allow-host=maps.example.com"], [200, 101])]
)
def test_open_to_everyone_takes_addresses_the_machines_name_and_those_given(
    tmp_path, names, for_maps
):
    machine = socket.gethostname()
    with serving(tmp_path, "--open-to-everyone", *names) as server:
        for name in ("localhost", "192.0.2.7", "[2001:db8::7]", machine, machine.upper()):
            assert statuses(server, Host=f"{name}:8501") == [200, 101]
        for name in ("other.example.com", "192.0.2.7.example.com", f"{machine}.example.com", ""):
            assert statuses(server, Host=name) == [400, 403]
        assert statuses(server, Host="maps.example.com") == for_maps
        assert statuses(server, Origin="http://localhost:9999") == [403, 403]


def test_a_host_name_can_be_given_in_the_secrets(tmp_path):
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit/secrets.toml").write_text('EMBEDDER_ALLOWED_HOSTS = "maps.example.com"')
    with serving(tmp_path) as server:
        assert statuses(server, Host="maps.example.com") == [200, 101]
        assert statuses(server, Host="other.example.com") == [400, 403]


def test_sign_in_with_no_secrets_says_what_is_missing(tmp_path):
    command = [sys.executable, "-m", "embedder", "--sign-in", "--no-browser"]
    home = dict.fromkeys(("HOME", "USERPROFILE"), str(tmp_path))
    ended = subprocess.run(
        command, cwd=tmp_path, env=os.environ | home, capture_output=True, text=True, timeout=120
    )
    assert ended.returncode == 1 and "Error: Sign-in is not set up" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_manuals_proxy_passes_pages_uploads_and_downloads(
    visitor, proxied, samples, shops_run, tmp_path
):
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not nginx or not shutil.which("openssl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This needs nginx and openssl.")
    port, manual = free_port(), (DOCS / "serving.md").read_text(encoding="utf-8")
    site = re.findall(r"```nginx\n(.*?)```", manual, re.S)[0].replace("/etc/nginx", str(tmp_path))
    site = site.replace("443", f"127.0.0.1:{port}").replace(":8501", f":{proxied.port}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (tmp_path / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
        f"http {{ access_log off; {folders}\n{site} }}"
    )
    (tmp_path / "maps.passwords").write_text("analyst:{PLAIN}password\n")
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=maps -keyout maps.key -out maps.crt"
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    with running(nginx, "-p", tmp_path, "-c", tmp_path / "nginx.conf", "-e", "stderr"):
        wait_until(lambda: listens(port))
        address = f"https://maps.localhost:{port}"
        refused = visitor(ignore_https_errors=True).request.get(f"https://127.0.0.1:{port}/library")
        assert refused.status == 401
        password = {"username": "analyst", "password": "password"}
        page = visitor(ignore_https_errors=True, http_credentials=password)
        page.goto(address)
        upload(page, samples / "diamonds.csv")
        expect(page.get_by_text("53,940 rows")).to_be_visible()
        page.goto(f"{address}/maps?run={shops_run.id}&column=store")
        expect(labels(page)).to_have_count(6)
        page.goto(f"{address}/share?run={shops_run.id}")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download the whole run").click()
        assert shops_run.from_file(download.value.path()).id == shops_run.id


def test_the_dashboard_trains_on_the_manuals_cluster_which_stays_on_loopback(
    page, shops_csv, tmp_path
):
    port, manual = free_port(), (DOCS / "cluster.md").read_text(encoding="utf-8")
    manual = manual.replace(":8786", f":{port}").replace(":8787", ":0")
    scheduler, worker = map(shlex.split, re.findall(r"^dask .*", manual, re.M))
    commands = [[*scheduler, f"--port={port}"], [*worker, "--nworkers=1"]]
    with ExitStack() as stack:
        dask = [
            psutil.Process(stack.enter_context(running(sys.executable, "-m", *c, cwd=tmp_path)).pid)
            for c in commands
        ]
        server = stack.enter_context(serving(tmp_path, f"--scheduler=tcp://127.0.0.1:{port}"))
        wait_until(lambda: listens(port))
        page.goto(server.url())
        upload(page, shops_csv)
        press(page, "Next: tag the columns")
        press(page, "Train")
        expect(page.get_by_role("button", name="See the store map")).to_be_visible()
        assert [entry.n_rows for entry in Library(server.library).listing().entries] == [600]
        cluster = [part for root in dask for part in (root, *root.children(recursive=True))]
        assert any("embedder.network.worker" in part.cmdline() for part in cluster)
        assert not server.children()
        sockets = [found for part in cluster for found in part.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_past_the_budget_an_upload_is_refused_and_the_table_stays(page, shops_csv, tmp_path):
    (large := tmp_path / "large.csv").write_bytes(b"a,b\n" + b"1,2\n" * 50 * 2**20)
    with serving(tmp_path, "--memory=1000", without_tensorflow()) as server:
        page.goto(server.url())
        upload(page, shops_csv)
        expect(page.get_by_text("600 rows")).to_be_visible()
        settle(page)
        upload(page, large)
        expect(page.get_by_text("memory budget of 1,000 MB")).to_be_visible()
        press(page, "Next: tag the columns")
        expect(page.get_by_text("shops.csv, 600 rows")).to_be_visible()


def test_an_idle_table_goes_though_nobody_else_comes(page, tmp_path):
    n_bytes = 40 * 2**20
    rows = (f"1,a,{number:x>1019}\n" for number in range(n_bytes // 1024))
    (wide := tmp_path / "wide.csv").write_text("n,kind,text\n" + "".join(rows))
    idle_seconds = 6
    with serving(tmp_path, f"--idle-hours={idle_seconds / 3600}", without_tensorflow()) as server:
        process = psutil.Process(server.process.pid)
        sockets, sizes = [], []
        page.on("websocket", lambda opened: sockets.append(opened))
        page.goto(server.url())
        upload(page, wide)
        expect(page.get_by_text("40,960 rows")).to_be_visible()
        settle(page)

        def has_let_go():
            """Of the file and of its table. Meanwhile, modules that load make the server grow."""
            sizes.append(process.memory_info().rss)
            # Playwright hears of a closed socket only while it is being called.
            page.wait_for_timeout(1)
            # Memory also falls when reading ends, long before the server closes the tab.
            return sockets[0].is_closed() and sizes[-1] < max(sizes) - 1.5 * n_bytes

        wait_until(has_let_go)
        wait_until(lambda: page.get_by_test_id("stConnectionStatus").is_hidden())
        page.get_by_role("link", name="Tag").click()
        expect(page.get_by_text("There is no table yet")).to_be_visible()
