"""The address of the Subsonic server, and what it can report."""

import ipaddress
from enum import StrEnum
from typing import ClassVar
from urllib.parse import urlsplit

import msgspec

from engine.engine import Engine
from player_ext.state_files import StateFile

SUBSONIC_ID = "subsonic"  # the `source` of other clients' plays
PLAYLIST_SOURCE_PREFIX = "subsonic:"  # followed by the id of the mirrored playlist
NOT_CONNECTED_MESSAGE = (
    "No Subsonic server is connected. Use Settings, or `segue subsonic ADDRESS --user NAME`."
)
UNENCRYPTED_MESSAGE = "With http://, others on the network can obtain your password."


class PlayEvidence(StrEnum):
    """What a server reveals about other clients' plays. The values are stored."""

    POSITIONS = "positions"  # play counts, and the position of each client
    COUNTS = "counts"  # play counts that increase only for a completed play
    REQUESTS = "requests"  # the song that each client last requested
    NONE = "none"

    @property
    def description(self) -> str:
        return _EVIDENCE_DESCRIPTIONS[self]


_EVIDENCE_DESCRIPTIONS = {
    PlayEvidence.POSITIONS: "Plays and skips in your other apps are logged.",
    PlayEvidence.COUNTS: (
        "Plays in your other apps are logged. Skips are not: this server reports no positions."
    ),
    PlayEvidence.REQUESTS: (
        "This server reports only which song an app last requested. Segue logs songs that play"
        " through one after another, but no skips, single songs or offline plays."
    ),
    PlayEvidence.NONE: (
        "Plays and skips in your other apps are not logged: this server does not tell them apart."
    ),
}


class SubsonicSettings(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "Subsonic"

    url: str = ""  # empty until the user connects a server
    username: str = ""
    connected_at: float = 0.0  # changes with the password, so that other processes reload it
    publishes_mixes: bool = True
    play_evidence: PlayEvidence = PlayEvidence.NONE

    @property
    def account(self) -> str:
        """The name under which the password is stored."""
        return f"{SUBSONIC_ID}:{self.username}@{self.url}"

    @property
    def login_key(self) -> tuple[str, float]:
        """Differs between two settings if a client must log in again."""
        return (self.account, self.connected_at)


class ServerStatus(msgspec.Struct, frozen=True):
    """Shared with other processes by the one that polls the server."""

    STORAGE_KEY: ClassVar[str] = "status"

    problem: str = ""  # why the last poll failed
    connected_at: float = 0.0  # of the settings that it used


def get_connection_problem(engine: Engine) -> str:
    """Return why the last poll of the connected server failed, or "". May block on disk."""
    settings = engine.settings.get_section(SubsonicSettings)
    status = StateFile(engine.paths, SUBSONIC_ID, ServerStatus).read_state()
    return status.problem if settings.url and status.connected_at == settings.connected_at else ""


def is_unencrypted(url: str) -> bool:
    """Whether requests to `url`, which may be incomplete, leave this machine without TLS."""
    if not url.lower().startswith("http://"):
        return False
    try:
        host = urlsplit(url).hostname or ""
        return host != "localhost" and not ipaddress.ip_address(host).is_loopback
    except ValueError:
        return True
