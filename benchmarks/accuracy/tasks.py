"""The evaluation tasks: where in a history to ask, and which songs count as hits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.history.types import PlayLabel
from engine.recommend.arrays import Ints, InvertedIndex
from engine.recommend.data.excitation import DAY
from engine.recommend.data.interactions import InteractionLog
from engine.recommend.data.item_lists import split_sessions
from engine.recommend.pipeline.relatedness import sample_evenly
from engine.recommend.ranker.queries import HistoryReplay, find_target_indices

NEXT_UP = "Next up"
AUTO_QUEUE = "Auto-queue"
DISCOVER = "Discover"
CONTINUE = "Continue"
NEXT_UP_QUERY_COUNT = 300
SESSION_QUERY_COUNT = 60
MIN_SESSION_LENGTH = 10


class Query(NamedTuple):
    task: str
    index: int  # the number of plays known
    at: float
    count: int
    seeds: Ints  # play indices, for `CONTINUE`
    hits: dict[str, Ints]  # the songs that count, by metric


def generate_queries(plays: InteractionLog, replay: HistoryReplay, start: int) -> Iterator[Query]:
    """Yield the queries about the plays from index `start` on."""
    songs = plays.songs.ids
    no_seeds = songs[:0]
    targets = find_target_indices(plays)
    for index in sample_evenly(targets[targets >= start], NEXT_UP_QUERY_COUNT).tolist():
        hits = {"Recall@10": songs[index : index + 1]}
        yield Query(NEXT_UP, index, replay.get_request_time(index), 10, no_seeds, hits)

    def find_positives(first: int, end_time: float) -> Ints:
        span = slice(first, np.searchsorted(plays.timestamps, end_time))
        return songs[span][plays.labels[span] == PlayLabel.POSITIVE]

    session_ids, indices = split_sessions(plays, start, len(plays))
    sessions = InvertedIndex(session_ids, indices, session_ids.max() + 1)
    long_sessions = np.flatnonzero(sessions.sizes >= MIN_SESSION_LENGTH)
    for session_id in sample_evenly(long_sessions, SESSION_QUERY_COUNT).tolist():
        session = sessions[session_id]
        hits = {"Precision@10": songs[session[5:25]]}
        yield Query(
            CONTINUE, session[0], replay.get_request_time(session[0]), 10, session[:5], hits
        )
        index = session[2] + 1
        at = replay.get_request_time(index)
        hits = {"session@20": songs[session[3:]], "week@20": find_positives(index, at + 7 * DAY)}
        yield Query(AUTO_QUEUE, index, at, 20, no_seeds, hits)
        hits = {"month@20": np.setdiff1d(find_positives(index, at + 28 * DAY), songs[:index])}
        yield Query(DISCOVER, index, at, 20, no_seeds, hits)
