"""Builders of libraries and play histories for tests that need no audio files."""

from engine.history.play import Play
from engine.library.track import Origin, Tags

START_TIME = 1_700_000_000.0


def add_tracks(engine, tags):
    """Add a track for each of `tags`, and return their ids in order."""
    first_index = len(engine.tracks.get_all_tracks())
    tags_by_uri = {f"test:{index}": item for index, item in enumerate(tags, first_index)}
    track_ids = engine.tracks.save_tracks(tags_by_uri, Origin.HOST)
    return [track_ids[uri] for uri in tags_by_uri]


def make_unrelated_tags(count):
    """Return `count` tags that share no title, artist or album."""
    return [Tags(f"Song {i}", f"Artist {i}", f"Album {i}", duration=200) for i in range(count)]


def record_plays(engine, track_ids, start_time=START_TIME, played_seconds=200.0, **play_fields):
    """Record consecutive plays of `track_ids`, and return the end time of the last."""
    plays = [
        Play(track_id, start_time + index * played_seconds, played_seconds, **play_fields)
        for index, track_id in enumerate(track_ids)
    ]
    engine.history.add_plays(plays)
    return start_time + len(track_ids) * played_seconds
