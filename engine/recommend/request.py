"""The ranker's input and output types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from engine.playlists.playlist import LOCAL_USER
from engine.recommend.arrays import NO_IDS, Floats, Ints, Mask


class Task(StrEnum):
    NEXT = "next"
    CONTINUE = "continue"
    QUEUE = "queue"  # the rest of the session, and of the week
    DISCOVER = "discover"  # first plays in the next four weeks; has the features of `QUEUE`


class SeedGroup(NamedTuple):
    """Songs that recommendations should resemble."""

    songs: Ints
    weights: Floats


@dataclass(frozen=True, eq=False)
class RankingRequest:
    task: Task
    at: float
    # Track ids in order. For `CONTINUE`, the playlist. Otherwise, tracks treated as played after
    # the last logged play, such as the playing track and the queue.
    seeds: Sequence[int] = ()
    count: int = 10  # the minimum number of songs to rank, if that many are allowed
    owner: str | None = LOCAL_USER
    allowed: Mask | None = None  # by song id; unavailable songs are never ranked
    include: Ints = field(default_factory=NO_IDS.copy)  # songs to add to the candidates
    model: str = "segue"
    # A song's content similarity is to the nearest group. Without any, `seeds` and the latest
    # plays form one.
    seed_groups: Sequence[SeedGroup] = ()
    is_mix: bool = False  # scored like `QUEUE`, but favours similar artists that are unplayed
    max_candidates: int | None = None  # keeps those that some feature group ranks highest
    last_seed_share: float = 0.0  # of the seed weights, reserved for the last of `seeds`
    liked_songs: SeedGroup | None = None  # from "More like this", with decayed weights


@dataclass(frozen=True, eq=False)
class Ranking:
    """Songs, best first. The default model's scores are log-probabilities over the candidates."""

    songs: Ints
    tracks: Ints  # the copy of each song to play
    scores: Floats
    get_reasons: Callable[[Sequence[int]], list[str]]  # takes indices into this ranking
    # For `Task.QUEUE`, the scores of `Task.DISCOVER`, which are finite for unplayed songs.
    discovery_scores: Floats | None = None
