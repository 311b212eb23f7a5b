"""Helpers that inspect a scanned library."""

from engine.history.play import Play
from engine.parsing.uris import path_to_uri


def get_track_by_path(engine, path):
    (track_id,) = engine.tracks.get_ids_by_uri([path_to_uri(path)]).values()
    return engine.tracks.get_tracks([track_id])[track_id]


def record_play(engine, track_id):
    engine.history.add_plays([Play(track_id, 1_700_000_000.0)])


def get_played_uris(engine):
    """Return the current URI of each play's track, in insertion order."""
    with engine.store.read_transaction() as db:
        query = "SELECT uri FROM plays JOIN tracks ON tracks.id = track_id ORDER BY plays.id"
        return [uri for (uri,) in db.execute(query)]
