"""`plays.track_id` has no foreign key, so every way of deleting a track must avoid orphans."""

import sqlite3

import pytest

from engine.history.play import Play
from engine.library.track_reference import TrackReference
from engine.store.restore import restore_backup
from tests.support.audio import write_audio
from tests.support.library import add_tracks, make_unrelated_tags


def read_played_titles(engine):
    """Return the title of each play, or None for an orphan."""
    with engine.store.read_transaction() as db:
        query = "SELECT title FROM plays LEFT JOIN tracks ON tracks.id = track_id ORDER BY plays.id"
        return [title for (title,) in db.execute(query)]


def test_plays_from_before_and_after_merges_belong_to_the_target(engine):
    a, b, c = add_tracks(engine, make_unrelated_tags(3))
    engine.history.add_plays([Play(a, 1.0)])
    engine.tracks.merge_tracks({a: b})
    engine.tracks.merge_tracks({b: c})
    engine.history.add_plays([Play(a, 2.0), Play(b, 3.0)])
    assert read_played_titles(engine) == ["Song 2"] * 3


def test_a_played_track_survives_pruning_and_removal_of_its_directory(engine, tmp_path):
    audio_path = write_audio(tmp_path / "a.flac", title="Gull")
    engine.scanner.scan_directories([tmp_path])
    (track,) = engine.tracks.get_all_tracks()
    engine.history.add_plays([Play(track.id, 1.0)])
    audio_path.unlink()
    engine.scanner.scan_directories()
    assert engine.scanner.hide_missing_tracks() == 1
    engine.scanner.remove_directory(tmp_path)
    engine.tracks.delete_unused_placeholders([track.id])
    assert read_played_titles(engine) == ["Gull"]


def test_a_placeholder_is_deleted_only_with_its_last_play(engine):
    (placeholder_id,) = engine.tracks.create_placeholders([TrackReference("Ash", "Gull")]).values()
    engine.history.add_plays([Play(placeholder_id, 1.0), Play(placeholder_id, 2.0)])
    engine.history.erase_plays([1])
    assert read_played_titles(engine) == ["Gull"]
    engine.history.erase_plays([2])
    with pytest.raises(sqlite3.IntegrityError):
        engine.history.add_plays([Play(placeholder_id, 3.0)])


def test_a_play_of_a_track_removed_by_a_restore_is_rejected(engine, tmp_path):
    (backed_up_id,) = add_tracks(engine, make_unrelated_tags(1))
    engine.history.add_plays([Play(backed_up_id, 1.0)])
    engine.backups.write_backup(tmp_path / "backup")
    (newer_id,) = engine.tracks.create_placeholders([TrackReference("Ash", "Gull")]).values()
    engine.history.add_plays([Play(newer_id, 2.0)])
    restore_backup(engine.paths, tmp_path / "backup", replace=True)
    with pytest.raises(sqlite3.IntegrityError):
        engine.history.add_plays([Play(newer_id, 3.0)])
    assert read_played_titles(engine) == ["Song 0"]
