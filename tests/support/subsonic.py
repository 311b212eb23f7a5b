"""Two Subsonic servers on loopback: a real supysonic, and a stand-in for OpenSubsonic."""

import hashlib
import itertools
import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import httpx
import pytest

from player_ext.subsonic.account import connect_server, open_client
from player_ext.subsonic.library_sync import LibrarySync
from player_ext.subsonic.settings import SubsonicSettings
from tests.support.audio import write_audio
from tests.support.mpd_server import find_free_port
from tests.support.players import DEFAULT_TIMEOUT_SECONDS, wait_until

USERNAME = "ada"
PASSWORD = "sésame & 4711"
SONG_COUNT = 7
SONG_DURATION_SECONDS = 40
_SCRIPT_DIRECTORY = Path(sys.executable).parent


def connect_and_sync(engine, server):
    connect_server(engine, server.url, USERNAME, PASSWORD)
    return sync_library(engine)


def open_connected_client(engine):
    return closing(open_client(engine, engine.settings.get_section(SubsonicSettings)))


def sync_library(engine, **options):
    with open_connected_client(engine) as client:
        return LibrarySync(engine, client).sync_library(**options)


def get_tracks_by_title(engine):
    return {track.tags.title: track for track in engine.tracks.get_all_tracks()}


class Supysonic:
    """Serves "Song 0" to "Song 6" to `USERNAME` and "bob"."""

    def __init__(self, directory):
        self.directory = directory
        self.music_directory = directory / "music"
        self._port = find_free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self._environment = {"HOME": str(directory), "LC_ALL": "C.UTF-8"}
        for index in range(SONG_COUNT):
            write_audio(
                self.music_directory / f"Album {index}" / f"{index}.flac",
                SONG_DURATION_SECONDS,
                title=f"Song {index}",
                artist=f"Artist {index}",
                album=f"Album {index}",
                genre="Folk",
                track=index + 1,
            )
        (directory / "supysonic.conf").write_text(
            f"[base]\ndatabase_uri = sqlite:///{directory}/supysonic.db\n"
            f"[webapp]\ncache_dir = {directory}/cache\n"
            f"[daemon]\nsocket = {directory}/no-daemon\n"
        )
        for username in (USERNAME, "bob"):
            self._run_cli("user", "add", username, "--password", PASSWORD)
        self._run_cli("folder", "add", "music", self.music_directory)
        self.scan_library()
        command = ["--server", "waitress", "--host", "127.0.0.1", "--port", str(self._port)]
        self._process = subprocess.Popen(
            [_SCRIPT_DIRECTORY / "supysonic-server", *command],
            cwd=directory,
            env=self._environment,
            stderr=subprocess.DEVNULL,
        )

    def wait_until_listening(self):
        def is_listening():
            assert self._process.poll() is None, "supysonic exited"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self._port)) == 0

        wait_until(is_listening, 4 * DEFAULT_TIMEOUT_SECONDS)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def scan_library(self):
        self._run_cli("folder", "scan", "--foreground", "music")

    def call_method(self, method, username=USERNAME, **parameters):
        """Act as another client. Return the JSON response, or the bytes of audio."""
        form = {"u": username, "p": PASSWORD, "v": "1.12.0", "c": "phone", "f": "json"}
        response = httpx.post(
            f"{self.url}/rest/{method}.view",
            data=form | parameters,
            timeout=DEFAULT_TIMEOUT_SECONDS,
            trust_env=False,
        )
        if "json" not in response.headers["Content-Type"]:
            return response.content
        result = response.json()["subsonic-response"]
        assert result["status"] == "ok", result
        return result

    def get_song_ids(self):
        """Return the ids of the songs, in the order of their titles."""
        result = self.call_method("search3", query="", songCount=100)["searchResult3"]
        return [song["id"] for song in result["song"]]

    def list_playlists(self, username=USERNAME):
        return self.call_method("getPlaylists", username)["playlists"].get("playlist", [])

    def find_playlist_id(self, name, username=USERNAME):
        return next(each["id"] for each in self.list_playlists(username) if each["name"] == name)

    def read_playlists(self):
        """Return the titles in each playlist, by name."""
        playlists = (
            self.call_method("getPlaylist", id=playlist["id"])["playlist"]
            for playlist in self.list_playlists()
        )
        return {
            playlist["name"]: [song["title"] for song in playlist.get("entry", [])]
            for playlist in playlists
        }

    def _run_cli(self, *arguments):
        subprocess.run(
            [_SCRIPT_DIRECTORY / "supysonic-cli", *arguments],
            cwd=self.directory,
            env=self._environment,
            check=True,
            stdout=subprocess.DEVNULL,
        )


@pytest.fixture(scope="session")
def supysonic_process(tmp_path_factory):
    server = Supysonic(tmp_path_factory.mktemp("supysonic"))
    try:
        server.wait_until_listening()
        yield server
    finally:
        server.stop()


@pytest.fixture
def supysonic(supysonic_process):
    """The session's supysonic. Its playlists are deleted after the test."""
    yield supysonic_process
    for username in ("bob", USERNAME):
        for playlist in supysonic_process.list_playlists(username):
            if playlist["owner"] == username:
                supysonic_process.call_method("deletePlaylist", username, id=playlist["id"])


@pytest.fixture
def local_copy(supysonic, tmp_path):
    """A directory with the server's "Song 0" under another path, which only its tags match."""
    directory = tmp_path / "local"
    directory.mkdir()
    shutil.copy(supysonic.music_directory / "Album 0" / "0.flac", directory / "renamed.flac")
    return directory


class ApiError(Exception):
    def __init__(self, code, message="Failed"):
        self.error = {"code": code, "message": message}


class OpenSubsonicServer(ThreadingHTTPServer):
    """Answers as the OpenSubsonic specification says, with Navidrome's choices where it is open.

    A function in `overrides` replaces a method. It receives the request handler, and returns the
    response's fields, or None if it has written the response itself.
    """

    def __init__(self, tls_context=None):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls_context else ''}://127.0.0.1:{self.server_port}"
        self.software = "navidrome"
        self.extensions = ["formPost", "playbackReport"]
        self.password = PASSWORD
        self.songs = {}
        self.playlists = {}
        self._playlist_numbers = itertools.count()
        self.now_playing = []
        self.audio = b""
        self.overrides = {}
        self.requests = []  # the handlers, which have `method`, `form`, `path` and `headers`
        self.stopped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def add_song(self, song_id, **fields):
        tags = {"title": f"Song {song_id}", "artist": f"Artist {song_id}", "duration": 200}
        self.songs[song_id] = {"id": song_id, "album": f"Album {song_id}", **tags, **fields}

    def scrobble_song(self, song_id, timestamp):
        song = self.songs[song_id]
        song["playCount"] = song.get("playCount", 0) + 1
        song["played"] = datetime.fromtimestamp(timestamp, UTC).isoformat()

    def count_requests(self, method):
        return sum(request.method == method for request in self.requests)

    def answer_request(self, request):
        form = {name: values[0] for name, values in request.form.items()}
        token = hashlib.md5((self.password + form.get("s", "")).encode()).hexdigest()
        if (form["u"], form.get("t")) != (USERNAME, token):
            raise ApiError(40, "Wrong username or password")
        if override := self.overrides.get(request.method):
            return override(request)
        match request.method:
            case "ping":
                return {}
            case "getOpenSubsonicExtensions":
                extensions = [{"name": name, "versions": [1]} for name in self.extensions]
                return {"openSubsonicExtensions": extensions}
            case "search3":
                page = [*self.songs.values()][int(form["songOffset"]) :][: int(form["songCount"])]
                return {"searchResult3": {"song": page} if page else {}}
            case "getSong" if form["id"] in self.songs:
                return {"song": self.songs[form["id"]]}
            case "getNowPlaying":
                entries = [self.songs[entry["id"]] | entry for entry in self.now_playing]
                return {"nowPlaying": {"entry": entries} if entries else {}}
            case "getPlaylists":
                return {"playlists": {"playlist": list(self.playlists.values())}}
            case "getPlaylist" if form["id"] in self.playlists:
                return {"playlist": self.playlists[form["id"]]}
            case "createPlaylist" | "updatePlaylist":
                return self._write_playlist(form, request.form)
            case "deletePlaylist" if self.playlists.pop(form["id"], None):
                return {}
            case "stream" if form["id"] in self.songs:
                return request.send_audio(self.audio)
        raise ApiError(70, "Not found")

    def _write_playlist(self, form, lists):
        playlist_id = form.get("playlistId") or f"pl-{next(self._playlist_numbers)}"
        new_playlist = {"id": playlist_id, "name": form.get("name"), "owner": USERNAME, "entry": []}
        playlist = self.playlists.setdefault(playlist_id, new_playlist)
        if "songId" in lists:
            playlist["entry"] = [self.songs[song_id] for song_id in lists["songId"]]
        playlist["entry"] += [self.songs[song_id] for song_id in lists.get("songIdToAdd", ())]
        return {"playlist": playlist}


class _RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        self.method = self.path.rpartition("/")[2].removesuffix(".view")
        self.form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        server.requests.append(self)
        try:
            fields = server.answer_request(self)
        except ApiError as error:
            fields = {"status": "failed", "error": error.error}
        if fields is not None:
            header = {"status": "ok", "type": server.software, "openSubsonic": True}
            self.send_body(json.dumps({"subsonic-response": header | fields}).encode())

    def send_body(self, body, status=200, **headers):
        """Underscores in the names of `headers` stand for hyphens."""
        self.send_response(status)
        defaults = {"Content_Type": "application/json", "Content_Length": len(body)}
        for name, value in (defaults | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        with suppress(ConnectionError):  # The client may close the connection early.
            self.end_headers()
            self.wfile.write(body)

    def send_audio(self, audio, max_bytes=None):
        """Send the requested range, and close the connection after `max_bytes` of it."""
        start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        self.send_body(
            audio[start:][:max_bytes],
            206,
            Content_Type="audio/flac",
            Content_Length=len(audio) - start,
            Content_Range=f"bytes {start}-{len(audio) - 1}/{len(audio)}",
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture
def open_subsonic():
    """A stand-in with the songs "a" to "e"."""
    server = OpenSubsonicServer()
    for song_id in "abcde":
        server.add_song(song_id)
    yield server
    server.stop()
