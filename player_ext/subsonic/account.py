"""Connecting to a Subsonic server and disconnecting from it. Every function may block."""

import os
import time
from contextlib import closing
from urllib.parse import urlsplit

from engine.engine import Engine
from engine.errors import BadInputError, CancelledError
from player_ext.credentials import CredentialStore, PasswordLocation
from player_ext.subsonic.client import SubsonicClient
from player_ext.subsonic.errors import AuthenticationError
from player_ext.subsonic.settings import (
    NOT_CONNECTED_MESSAGE,
    PLAYLIST_SOURCE_PREFIX,
    PlayEvidence,
    SubsonicSettings,
)

PASSWORD_VARIABLE = "SEGUE_SUBSONIC_PASSWORD"


def parse_server_url(text: str) -> str:
    """Return the base URL of the server in `text`. The default scheme is HTTPS.

    No error repeats `text`, which may contain a password.
    """
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if "@" in text:
        raise BadInputError("The server's address must not contain a user name or password.")
    if not is_valid or parts.query or not text.isprintable() or " " in text:
        raise BadInputError("The server's address must look like https://music.example.org:4533.")
    path = parts.path.rstrip("/").removesuffix("/rest")
    if parts.fragment:  # Navidrome's web interface is at /app/#/...
        path = path.removesuffix("/app")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def connect_server(
    engine: Engine, url_text: str, username: str, password: str, *, save_password: bool = True
) -> str:
    """Log in, then store the account. Return a message that says where the password is.

    A failure to log in changes nothing.
    """
    url = parse_server_url(url_text)
    username = username.strip()
    if not (username and username.isprintable() and password):
        raise BadInputError("A Subsonic server needs a user name and a password.")
    with closing(SubsonicClient(url, username, password)) as client:
        client.log_in()
        play_evidence = detect_play_evidence(client)
    credentials = CredentialStore(engine.paths)
    account = SubsonicSettings(url, username).account
    location = credentials.set_password(account, password) if save_password else None
    with engine.write_transaction():
        previous = engine.settings.get_section(SubsonicSettings)
        is_replaced = previous.url and previous.account != account
        if is_replaced:
            _remove_library(engine)
        engine.settings.update_section(
            SubsonicSettings,
            url=url,
            username=username,
            connected_at=time.time(),
            play_evidence=play_evidence,
        )
    if is_replaced:
        credentials.delete_password(previous.account)
    if location is PasswordLocation.FILE:
        return (
            f"Connected. There is no keyring, so the password is in {credentials.file_path},"
            " which only you can read."
        )
    return "Connected. The password is in your keyring." if location else "Connected."


def disconnect_server(engine: Engine) -> None:
    """Delete the address and password. Plays are kept, and nothing on the server changes."""
    with engine.write_transaction():
        previous = engine.settings.get_section(SubsonicSettings)
        if not previous.url:
            return
        _remove_library(engine)
        engine.settings.update_section(SubsonicSettings, url="", username="")
    CredentialStore(engine.paths).delete_password(previous.account)


def open_client(engine: Engine, settings: SubsonicSettings) -> SubsonicClient:
    """Return a client that is logged in. The caller closes it."""
    if not settings.url:
        raise BadInputError(NOT_CONNECTED_MESSAGE)
    credentials = CredentialStore(engine.paths)
    password = os.environ.get(PASSWORD_VARIABLE) or credentials.get_password(settings.account)
    if not password:
        raise AuthenticationError(
            f"No password is saved for {settings.username} at {settings.url}."
            f" Connect again, or set {PASSWORD_VARIABLE}."
        )
    client = SubsonicClient(settings.url, settings.username, password)
    try:
        client.log_in()
    except BaseException:
        client.close()
        raise
    return client


def require_current_account(engine: Engine, client: SubsonicClient) -> None:
    """Raise `CancelledError` if the user has disconnected or replaced the server of `client`.

    Call it in each transaction that stores a response.
    """
    settings = engine.settings.get_section(SubsonicSettings)
    if (settings.url, settings.username) != (client.url, client.username):
        raise CancelledError


def has_reliable_counts(client: SubsonicClient) -> bool:
    """Whether a song's play count increases only when it was played.

    Servers without OpenSubsonic count every request for audio, and gonic counts every start.
    """
    return client.server_info.is_open_subsonic and client.server_info.software != "gonic"


def detect_play_evidence(client: SubsonicClient) -> PlayEvidence:
    if has_reliable_counts(client):
        has_positions = "playbackReport" in client.server_info.extensions
        return PlayEvidence.POSITIONS if has_positions else PlayEvidence.COUNTS
    return PlayEvidence.NONE if client.get_now_playing() is None else PlayEvidence.REQUESTS


def _remove_library(engine: Engine) -> None:
    repository = engine.create_subsonic_repository()
    repository.remove_songs(repository.get_all_track_ids())
    repository.update_totals()
    for playlist in engine.playlists.list_playlists():
        if playlist.source and playlist.source.startswith(PLAYLIST_SOURCE_PREFIX):
            engine.playlists.stop_mirroring(playlist.source)
