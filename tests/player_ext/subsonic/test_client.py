"""Addresses, authentication, TLS, redirects, timeouts and malformed responses."""

import ssl
from contextlib import closing

import pytest
import trustme

from engine.errors import BadInputError
from player_ext.subsonic import client as client_module
from player_ext.subsonic.account import connect_server, parse_server_url
from player_ext.subsonic.client import SubsonicClient
from player_ext.subsonic.errors import AuthenticationError, ServerUnreachableError, SubsonicError
from player_ext.subsonic.settings import SubsonicSettings, is_unencrypted
from tests.support.mpd_server import find_free_port
from tests.support.subsonic import PASSWORD, USERNAME, ApiError, OpenSubsonicServer


def log_in(url, password=PASSWORD):
    with closing(SubsonicClient(url, USERNAME, password)) as client:
        client.log_in()
        return client.server_info


@pytest.fixture
def start_tls_server(exit_stack, tmp_path, monkeypatch):
    def start_server(certificate_host="127.0.0.1", is_trusted=True):
        authority = trustme.CA()
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(certificate_host).configure_cert(context)
        if is_trusted:
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        server = OpenSubsonicServer(context)
        exit_stack.callback(server.stop)
        return server

    return start_server


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Music.example.org ", "https://music.example.org"),
        ("http://box:4533/", "http://box:4533"),
        ("https://box/music/rest/", "https://box/music"),
        ("https://box/app/#/album/all", "https://box"),
        ("http://[::1]:4533", "http://[::1]:4533"),
    ],
)
def test_address_is_normalized(text, expected):
    assert parse_server_url(text) == expected


@pytest.mark.parametrize(
    "text",
    ["", "ftp://box", "http://", "box:port", "http://[", "a b", "box?p=secret", "u:secret@box"],
)
def test_invalid_address_is_rejected_without_being_repeated(text):
    with pytest.raises(BadInputError, match="address must") as caught:
        parse_server_url(text)
    assert "secret" not in str(caught.value)


def test_only_plain_http_to_another_machine_counts_as_unencrypted():
    urls = ["http://box", "http://192.0.2.1", "http://localhost:1", "http://[::1]", "https://box"]
    assert list(map(is_unencrypted, urls)) == [True, True, False, False, False]


def test_token_is_salted_and_credentials_stay_out_of_urls(open_subsonic):
    assert log_in(open_subsonic.url).extensions == {"formPost", "playbackReport"}
    first, second = open_subsonic.requests
    assert first.path == "/rest/ping.view"
    assert "p" not in first.form
    assert first.form["s"] != second.form["s"]


def test_supysonic_accepts_the_password_instead_of_a_token(supysonic):
    assert not log_in(supysonic.url).is_open_subsonic


@pytest.mark.parametrize("server_name", ["supysonic", "open_subsonic"])
def test_wrong_password_changes_nothing(engine, memory_keyring, request, server_name):
    server = request.getfixturevalue(server_name)
    connect_server(engine, server.url, USERNAME, PASSWORD)
    settings = engine.settings.get_section(SubsonicSettings)
    with pytest.raises(AuthenticationError, match="rejected the user name or password of ada"):
        connect_server(engine, server.url, USERNAME, "wrong")
    assert engine.settings.get_section(SubsonicSettings) == settings
    assert list(memory_keyring.passwords.values()) == [PASSWORD]


def test_closed_port_is_reported():
    with pytest.raises(ServerUnreachableError, match=r"Cannot reach .*: Connection refused\.$"):
        log_in(f"http://127.0.0.1:{find_free_port()}")


def test_silent_server_times_out(open_subsonic, monkeypatch):
    def wait_for_stop(request):
        open_subsonic.stopped.wait()

    monkeypatch.setattr(client_module, "TIMEOUT_SECONDS", 0.2)
    open_subsonic.overrides["ping"] = wait_for_stop
    with pytest.raises(ServerUnreachableError, match=r"no response within 0\.2 s"):
        log_in(open_subsonic.url)


def test_proxy_variables_are_ignored(open_subsonic, exit_stack, monkeypatch):
    proxy = OpenSubsonicServer()
    exit_stack.callback(proxy.stop)
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    log_in(open_subsonic.url)
    assert not proxy.requests


def test_trusted_certificate_is_accepted(start_tls_server):
    assert log_in(start_tls_server().url).software == "navidrome"


@pytest.mark.parametrize("options", [{"is_trusted": False}, {"certificate_host": "other.test"}])
def test_invalid_certificate_receives_no_request(start_tls_server, options):
    server = start_tls_server(**options)
    with pytest.raises(ServerUnreachableError, match="certificate is not trusted"):
        log_in(server.url)
    assert not server.requests


def redirect_ping(server, target_url):
    location = f"{target_url}/rest/ping.view"
    server.overrides["ping"] = lambda request: request.send_body(b"", 307, Location=location)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
def test_redirect_to_another_host_or_port_is_not_followed(open_subsonic, exit_stack, host):
    other = OpenSubsonicServer()
    exit_stack.callback(other.stop)
    port = open_subsonic.server_port if host == "localhost" else other.server_port
    redirect_ping(open_subsonic, f"http://{host}:{port}")
    with pytest.raises(SubsonicError, match=f"redirects to http://{host}:{port}, which"):
        log_in(open_subsonic.url)
    assert len(open_subsonic.requests + other.requests) == 1


def test_redirect_may_add_tls_but_not_remove_it(open_subsonic, start_tls_server):
    tls_server = start_tls_server()
    redirect_ping(open_subsonic, tls_server.url)
    log_in(open_subsonic.url)
    assert tls_server.count_requests("ping") == 1
    redirect_ping(tls_server, open_subsonic.url)
    with pytest.raises(SubsonicError, match="does not follow"):
        log_in(tls_server.url)


def test_redirect_loop_ends(open_subsonic):
    redirect_ping(open_subsonic, open_subsonic.url)
    with pytest.raises(SubsonicError, match="redirects in a loop"):
        log_in(open_subsonic.url)


@pytest.mark.parametrize(
    ("body", "status", "expected"),
    [
        (b"<html>Sign in</html>", 200, "malformed response to ping: it is not JSON"),
        (b'{"subsonic-response": {"status": "o', 200, "it is not JSON"),
        (b'{"subsonic-response": {"status": "\xff"}}', 200, "it is not JSON"),
        (b'{"subsonic-response": []}', 200, "Expected `object`, got `array`"),
        (b'{"other": ' + b"[" * 500_000, 200, "it is not JSON"),
        (b" " * (2 << 20), 200, "exceeds 1 MiB"),
        (b"Bad gateway", 502, "HTTP status 502"),
        (b"", 404, "Is that a Subsonic server's address"),
        (b"", 401, "Check the user name and password"),
    ],
    ids=lambda value: value[:20] if isinstance(value, bytes) else None,
)
def test_malformed_response_is_named(open_subsonic, monkeypatch, body, status, expected):
    monkeypatch.setattr(client_module, "MAX_RESPONSE_BYTES", 1 << 20)
    open_subsonic.overrides["ping"] = lambda request: request.send_body(body, status)
    with pytest.raises(SubsonicError, match=expected):
        log_in(open_subsonic.url)


def test_server_message_is_one_line_without_the_password(open_subsonic):
    def echo_password(request):
        raise ApiError(0, f"Bad\nvalue {PASSWORD} or enc:{PASSWORD.encode().hex()}")

    open_subsonic.overrides["ping"] = echo_password
    with pytest.raises(SubsonicError, match=r"refused ping: Bad value \*\*\* or enc:\*\*\* \("):
        log_in(open_subsonic.url)
