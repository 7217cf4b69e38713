"""A real server, and another account of the same machine."""

import os
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest

from embedder.dashboard.serving import accounts
from tests.browser.test_serving import HANDSHAKE, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux names the account.")

OTHER_ACCOUNT = 54321
REQUESTS = {
    "page": ("GET", "/library", {}),
    "websocket": ("GET", "/_stcore/stream", HANDSHAKE),
    "media": ("GET", "/media/missing.csv", {}),
    "upload": ("PUT", "/_stcore/upload_file/tab/file", {}),
}
# A socket belongs to the account that made it. The child gives up root only after its imports,
# since the other account may not be able to read this Python's files.
MAKE_SOCKET = """
import os, socket, sys
account, family, channel = map(int, sys.argv[1:])
os.setuid(account)
made = socket.socket(family)
socket.send_fds(socket.socket(fileno=channel), [b"."], [made.fileno()])
"""


def family_of(host):
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def connection_of(account, host, port):
    here, there = socket.socketpair()
    with here, there:
        arguments = map(str, (account, int(family_of(host)), there.fileno()))
        command = [sys.executable, "-c", MAKE_SOCKET, *arguments]
        if subprocess.run(command, pass_fds=[there.fileno()], capture_output=True).returncode:
            pytest.skip("This needs the right to act as another account, which root has.")
        connection = socket.socket(fileno=socket.recv_fds(here, 1, 1)[1][0])
    connection.connect((host, port))
    return connection


def answer(server, account, kind, **headers):
    method, path, usual_headers = REQUESTS[kind]
    with closing(HTTPConnection(server.host, server.port)) as connection:
        connection.sock = connection_of(account, server.host, server.port)
        connection.request(method, path, headers=usual_headers | headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.fixture(scope="module", params=["127.0.0.1", "::1"])
def host(request):
    try:
        socket.create_server((request.param, 0), family=family_of(request.param)).close()
    except OSError:
        pytest.skip(f"This machine has no address {request.param}.")
    return request.param


@pytest.fixture(scope="module")
def private(tmp_path_factory, host):
    with serving(tmp_path_factory.mktemp("private"), host=host) as server:
        yield server


@pytest.mark.parametrize("kind", REQUESTS)
def test_another_account_is_refused(private, kind):
    status, text = answer(private, OTHER_ACCOUNT, kind)
    assert status == 403
    assert kind == "websocket" or "only to the account that started it" in text


def test_the_servers_own_account_is_answered(private):
    found = {kind: answer(private, os.geteuid(), kind) for kind in REQUESTS}
    assert [found[kind][0] for kind in ("page", "websocket", "media")] == [200, 101, 404]
    assert "account" not in found["upload"][1]


def test_a_forwarded_address_does_not_stand_for_the_sender(private):
    with socket.create_connection((private.host, private.port)) as owners:
        address = f"[{private.host}]" if ":" in private.host else private.host
        forwarded = {"X-Forwarded-For": f"{address}:{owners.getsockname()[1]}"}
        status, text = answer(private, OTHER_ACCOUNT, "page", **forwarded)
    assert status == 403 and "--allow-host" in text


@pytest.mark.parametrize("flag", ["--open-to-everyone", "--allow-host=maps.example.com"])
def test_an_open_server_and_one_behind_a_proxy_answer_another_account(tmp_path, flag):
    with serving(tmp_path, flag) as server:
        assert answer(server, OTHER_ACCOUNT, "page")[0] == 200
        assert answer(server, OTHER_ACCOUNT, "websocket")[0] == 101


@pytest.mark.parametrize(("account", "is_let_in"), [(0, True), (1000, True), (1001, False)])
def test_root_is_let_in_by_an_ordinary_accounts_server(host, monkeypatch, account, is_let_in):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    with socket.create_server((host, 0), family=family_of(host)) as listener:
        server = listener.getsockname()[:2]
        with connection_of(account, *server) as connection:
            scope = {"client": connection.getsockname()[:2], "server": server, "headers": []}
            assert accounts.is_from_own_account(scope) is is_let_in


def test_a_connection_that_has_closed_is_not_taken_for_roots(host):
    with socket.create_server((host, 0), family=family_of(host)) as listener:
        server = listener.getsockname()[:2]
        with socket.create_connection(server) as connection, listener.accept()[0]:
            scope = {"client": connection.getsockname()[:2], "server": server, "headers": []}
            assert accounts.is_from_own_account(scope)
            connection.close()
            assert not accounts.is_from_own_account(scope)
