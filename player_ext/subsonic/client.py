"""Requests to a Subsonic server: authentication, TLS, redirects, timeouts and size limits."""

import hashlib
import secrets
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import httpx
import msgspec
import truststore

from player_ext.subsonic.errors import (
    AuthenticationError,
    RequestRejectedError,
    ServerUnreachableError,
    SubsonicError,
)
from player_ext.subsonic.responses import (
    Envelope,
    NowPlayingEntry,
    RemotePlaylist,
    Response,
    Song,
    to_text,
)

CLIENT_NAME = "segue"
API_VERSION = "1.12.0"  # the last that supysonic supports
TOKEN_API_VERSION = "1.13.0"  # the first with token authentication
# For connecting, and for each read. The built-in player abandons a stream after 20 s.
TIMEOUT_SECONDS = 15.0
MAX_RESPONSE_SECONDS = 120.0
MAX_RESPONSE_BYTES = 64 << 20
MAX_REDIRECTS = 3
MAX_IDS_PER_REQUEST = 500
_MAX_MESSAGE_LENGTH = 200

# The API's error codes.
_WRONG_CREDENTIALS = 40
_NOT_AUTHORIZED = 50
_NOT_FOUND = 70
# A missing parameter (supysonic), a server that is too old, and two unsupported mechanisms.
_TOKEN_UNSUPPORTED_CODES = (10, 30, 41, 42)

type Parameters = Mapping[str, str | int | Sequence[str]]

_DECODER = msgspec.json.Decoder(Envelope, strict=False)


class ServerInfo(NamedTuple):
    software: str  # in lower case; empty unless the server implements OpenSubsonic
    is_open_subsonic: bool
    extensions: frozenset[str]


class SubsonicClient:
    """Raises only `SubsonicError`. Call `log_in` first; after that it is thread-safe.

    Every request is a form POST, which keeps credentials out of URLs and so out of access logs.
    """

    def __init__(self, url: str, username: str, password: str) -> None:
        self.url = url
        self.username = username
        self.server_info = ServerInfo("", False, frozenset())
        self._password = password
        self._uses_token = True
        # `trust_env` would send requests to a proxy from the environment.
        self._http = httpx.Client(
            verify=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
            headers={"User-Agent": CLIENT_NAME},
        )

    def close(self) -> None:
        self._http.close()

    def log_in(self) -> None:
        """Select an authentication method, and set `server_info`."""
        try:
            ping = self._call_method("ping")
        except RequestRejectedError as error:
            if error.code not in _TOKEN_UNSUPPORTED_CODES:
                raise
            self._uses_token = False
            ping = self._call_method("ping")
        extensions = None
        if ping.open_subsonic and (response := self._call_optional("getOpenSubsonicExtensions")):
            extensions = response.open_subsonic_extensions
        self.server_info = ServerInfo(
            to_text(ping.type).lower()[:_MAX_MESSAGE_LENGTH],
            bool(ping.open_subsonic),
            frozenset(to_text(extension.name) for extension in extensions or ()),
        )

    def ping_server(self) -> None:
        self._call_method("ping")

    def search_songs(self, query: str, offset: int, count: int) -> list[Song]:
        result = self._call_method(
            "search3",
            query=query,
            artistCount=0,
            albumCount=0,
            songCount=count,
            songOffset=offset,
        ).search_result3
        return (result.song or []) if result else []

    def get_song(self, remote_id: str) -> Song | None:
        """Return None only if the server states that the song does not exist."""
        try:
            song = self._call_method("getSong", id=remote_id).song
        except RequestRejectedError as error:
            if error.code == _NOT_FOUND:
                return None
            raise
        if song is None:
            raise self._create_response_error("getSong", "it has no song")
        return song

    def get_now_playing(self) -> list[NowPlayingEntry] | None:
        """Return the entries of all users, or None if the server lacks the method."""
        if (response := self._call_optional("getNowPlaying")) is None:
            return None
        return (response.now_playing.entry or []) if response.now_playing else []

    def list_playlists(self) -> list[RemotePlaylist]:
        playlists = self._call_method("getPlaylists").playlists
        return (playlists.playlist or []) if playlists else []

    def get_playlist(self, remote_id: str) -> RemotePlaylist | None:
        """Return None only if the server states that the playlist is deleted or private."""
        try:
            playlist = self._call_method("getPlaylist", id=remote_id).playlist
        except RequestRejectedError as error:
            if error.code in (_NOT_FOUND, _NOT_AUTHORIZED):
                return None
            raise
        if playlist is None:
            raise self._create_response_error("getPlaylist", "it has no playlist")
        return playlist

    def create_playlist(self, name: str) -> RemotePlaylist | None:
        """Create an empty playlist. Return it, if the server does."""
        return self._call_method("createPlaylist", name=name).playlist

    def replace_playlist_songs(self, remote_id: str, song_ids: Sequence[str]) -> None:
        """`song_ids` must not be empty, which Navidrome treats as no change."""
        first_ids = song_ids[:MAX_IDS_PER_REQUEST]
        self._call_method("createPlaylist", playlistId=remote_id, songId=first_ids)
        for start in range(MAX_IDS_PER_REQUEST, len(song_ids), MAX_IDS_PER_REQUEST):
            added_ids = song_ids[start : start + MAX_IDS_PER_REQUEST]
            self._call_method("updatePlaylist", playlistId=remote_id, songIdToAdd=added_ids)

    def delete_playlist(self, remote_id: str) -> None:
        self._call_method("deletePlaylist", id=remote_id)

    def open_audio(self, remote_id: str, offset: int) -> httpx.Response:
        """Request a song's original file from byte `offset`. The caller closes the response.

        A server that ignores the range answers with status 200 and the whole file.
        """
        # Only OpenSubsonic forbids counting `stream` as a play. Navidrome can disable `download`.
        method = "stream" if self.server_info.is_open_subsonic else "download"
        headers = {"Range": f"bytes={offset}-", "Accept-Encoding": "identity"}
        with self.translate_errors():
            response = self._send_request(method, {"id": remote_id, "format": "raw"}, headers)
            content_type = response.headers.get("Content-Type", "")
            is_document = any(word in content_type for word in ("json", "xml", "html"))
            if response.is_success and not is_document:
                return response
            self._parse_response(method, response)
        raise self._create_response_error(method, "it is not audio")

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        prefix = f"Cannot reach the Subsonic server at {self.url}"
        try:
            yield
        except httpx.TimeoutException as error:
            message = f"{prefix}: no response within {TIMEOUT_SECONDS:g} s."
            raise ServerUnreachableError(message) from error
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, OSError):
                cause = cause.__cause__ or cause.__context__
            if isinstance(cause, ssl.SSLCertVerificationError):
                reason = f"its TLS certificate is not trusted ({cause.verify_message})"
            elif isinstance(cause, ssl.SSLError):
                reason = f"TLS failed ({cause.reason}). Does the address need http://"
                raise ServerUnreachableError(f"{prefix}: {reason}?") from error
            else:
                reason = self._sanitize_text(getattr(cause, "strerror", None) or str(error))
            raise ServerUnreachableError(f"{prefix}: {reason}.") from error

    def _call_optional(self, method: str) -> Response | None:
        try:
            return self._call_method(method)
        except RequestRejectedError:
            return None

    def _call_method(self, method: str, **parameters: str | int | Sequence[str]) -> Response:
        with self.translate_errors():
            return self._parse_response(method, self._send_request(method, parameters, {}))

    def _send_request(
        self, method: str, parameters: Parameters, headers: Mapping[str, str]
    ) -> httpx.Response:
        form = {**parameters, **self._build_credentials(), "c": CLIENT_NAME, "f": "json"}
        url = httpx.URL(f"{self.url}/rest/{method}.view")
        for _ in range(MAX_REDIRECTS + 1):
            request = self._http.build_request("POST", url, data=form, headers=headers)
            response = self._http.send(request, stream=True)
            if not response.has_redirect_location:
                return response
            response.close()
            target = url.join(response.headers["Location"])
            if not _is_safe_redirect(url, target):
                origin = self._sanitize_text(f"{target.scheme}://{target.netloc.decode()}")
                raise SubsonicError(
                    f"The Subsonic server at {self.url} redirects to {origin}, which Segue does"
                    " not follow. If that is your server, connect to its address."
                )
            url = target
        raise SubsonicError(f"The Subsonic server at {self.url} redirects in a loop.")

    def _build_credentials(self) -> dict[str, str]:
        password = self._password.encode(errors="surrogateescape")
        if not self._uses_token:
            return {"u": self.username, "p": f"enc:{password.hex()}", "v": API_VERSION}
        salt = secrets.token_hex(8)
        token = hashlib.md5(password + salt.encode(), usedforsecurity=False).hexdigest()
        return {"u": self.username, "t": token, "s": salt, "v": TOKEN_API_VERSION}

    def _parse_response(self, method: str, response: httpx.Response) -> Response:
        """Read and close `response`. An API error may come with any HTTP status."""
        deadline = time.monotonic() + MAX_RESPONSE_SECONDS
        body = bytearray()
        with closing(response):
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    raise self._create_response_error(
                        method, f"it exceeds {MAX_RESPONSE_BYTES >> 20} MiB"
                    )
                if time.monotonic() > deadline:
                    raise self._create_response_error(
                        method, f"it took over {MAX_RESPONSE_SECONDS:g} s"
                    )
        try:
            result = _DECODER.decode(body).response
        except (ValueError, RecursionError) as error:
            if not response.is_success:
                raise self._create_status_error(method, response.status_code) from None
            is_json = isinstance(error, msgspec.ValidationError)
            reason = self._sanitize_text(str(error)) if is_json else "it is not JSON"
            raise self._create_response_error(method, reason) from None
        if result.status == "ok":
            return result
        code = result.error.code if result.error else 0
        if code == _WRONG_CREDENTIALS:
            raise AuthenticationError(
                f"The Subsonic server at {self.url} rejected the user name or password"
                f" of {self.username}."
            )
        reason = self._sanitize_text(to_text(result.error.message if result.error else None))
        raise RequestRejectedError(
            f"The Subsonic server at {self.url} refused {method}: {reason} (error {code}).", code
        )

    def _create_status_error(self, method: str, status: int) -> SubsonicError:
        message = f"The server at {self.url} answered {method} with HTTP status {status}."
        if status == httpx.codes.UNAUTHORIZED:
            return AuthenticationError(f"{message} Check the user name and password.")
        if status in (httpx.codes.NOT_FOUND, httpx.codes.GONE, httpx.codes.NOT_IMPLEMENTED):
            return RequestRejectedError(f"{message} Is that a Subsonic server's address?", 0)
        return ServerUnreachableError(message)

    def _create_response_error(self, method: str, reason: str) -> SubsonicError:
        return SubsonicError(
            f"The server at {self.url} sent a malformed response to {method}: {reason}."
        )

    def _sanitize_text(self, text: str) -> str:
        """Return a server's `text` as one short line, without the password if it echoes that."""
        encoded_password = self._password.encode(errors="surrogateescape").hex()
        for secret in filter(None, (encoded_password, self._password)):
            text = text.replace(secret, "***")
        return " ".join(text.split())[:_MAX_MESSAGE_LENGTH].rstrip(".")


def _is_safe_redirect(source: httpx.URL, target: httpx.URL) -> bool:
    """Allow the same origin, or an upgrade to HTTPS on the same host."""
    is_same_service = (source.scheme, source.port) == (target.scheme, target.port)
    is_upgrade = (source.scheme, target.scheme) == ("http", "https")
    return source.host == target.host and (is_same_service or is_upgrade)
