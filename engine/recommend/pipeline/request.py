"""The input and output of the recommendation pipeline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from math import inf
from typing import NamedTuple

from engine.history.play import Play
from engine.playlists.playlist import LOCAL_USER
from engine.recommend.request import Task
from engine.recommend.types import DEFAULT_MODEL, EMPTY_REQUEST, MixRequest, Playable


class PlaylistKind(Enum):
    """A list that the user asks for. Each has its own constraints, and none has its own model."""

    MIX = auto()
    PATH = auto()
    ORDER = auto()


@dataclass(frozen=True, kw_only=True)
class Request:
    task: Task
    kind: PlaylistKind | None = None
    mix: MixRequest = EMPTY_REQUEST  # the seeds and scope of a mix or, without `kind`, of the radio
    at: float
    count: int
    seconds: float = inf  # the total duration to fill, if that is reached before `count`
    related_only: bool = False  # return fewer tracks rather than unrelated ones
    seeds: Sequence[int] = ()  # track ids: a playlist to continue or reorder, or a path's ends
    owner: str | None = LOCAL_USER
    playlist_id: int | None = None
    unlogged: Sequence[Play] = ()  # plays that private listening did not store, oldest first
    pending: Sequence[Play] = ()  # the playing track, and then the queue
    excluded: Collection[int] = ()  # track ids
    playable: Playable = None
    rules: bool = True
    model: str = DEFAULT_MODEL
    refresh: int = 0


class Selection(NamedTuple):
    track: int
    score: float
    reason: str
