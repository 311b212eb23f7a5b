import random

from hypothesis import given
from hypothesis import strategies as st

from engine.library.track import Origin, Tags, Track
from player_ext.builtin.queue import MAX_PLAYED_ENTRIES, PlayQueue


def make_track(track_id):
    return Track(track_id, f"test:{track_id}", Origin.FILE, True, track_id, Tags(str(track_id)))


def get_track_ids(queue):
    return [entry.track.id for entry in queue.entries]


def test_shuffle_reorders_only_upcoming_user_entries_and_is_reversible():
    queue = PlayQueue(random.Random(1))
    queue.enqueue_tracks([make_track(track_id) for track_id in range(20)])
    queue.select_index(2)
    queue.append_recommendations([(make_track(99), "reason")])
    queue.set_shuffle(True)
    queue.enqueue_tracks([make_track(20)])
    shuffled_ids = get_track_ids(queue)
    queue.set_shuffle(False)

    assert (shuffled_ids[:3], shuffled_ids[-1]) == ([0, 1, 2], 99)
    assert shuffled_ids != get_track_ids(queue) == sorted(shuffled_ids)


@given(st.integers(0, 7), st.sets(st.integers(0, 7)), st.none() | st.integers(0, 7))
def test_moving_preserves_all_entries_and_the_current_one(index, keys, before_key):
    queue = PlayQueue(random.Random(1))
    queue.enqueue_tracks([make_track(track_id) for track_id in range(8)])
    queue.select_index(index)
    queue.move_entries(keys, before_key)

    track_ids = get_track_ids(queue)  # Each key equals its track id.
    assert (sorted(track_ids), queue.current.key) == (list(range(8)), index)
    unmoved_ids = [track_id for track_id in track_ids if track_id not in keys]
    assert unmoved_ids == sorted(set(range(8)) - keys)


def test_the_number_of_played_entries_is_bounded():
    queue = PlayQueue(random.Random(1))
    for track_id in range(2 * MAX_PLAYED_ENTRIES):
        queue.append_recommendations([(make_track(track_id), "")])
        queue.index += 1

    assert (len(queue.entries), queue.current.track.id) == (MAX_PLAYED_ENTRIES + 2, track_id)
