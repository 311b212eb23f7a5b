"""A data directory and a backup written by commit c4088d9 load with all of their state.

`state_c4088d9.tar.xz` was produced by running that commit's code on 24 synthetic tracks, "Song 1"
to "Song 24" (track ids 1 to 24), in /srv/collection/music. The audio files are not included.

- `backup.segue` is the output of `segue backup`: plays, five imports with duplicates and play
  counts, five playlists, each feedback kind, each settings section with non-default values, sound
  analysis, an MPD track and a plugin's track.
- `data/` is the data directory: the same database with its write-ahead log, an automatic backup,
  `window.ini`, every player state file, the tuned ranker and a Hawkes model.

Never regenerate the archive with later code, and never change the stored names in it.
"""

import shutil
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import astuple

from engine.engine import Engine
from engine.history.play import EndReason, Play, SelectionSource
from engine.paths import DataPaths
from player_ext.builtin.queue_persistence import PlaybackPosition, SavedQueue
from player_ext.journal import JournalFiles
from player_ext.mpd.library_sync import MpdSyncState
from player_ext.mpd.queue_mirror import RecommendationMarks
from player_ext.mpris.enqueue_state import LastRecommendation
from player_ext.settings import BUILTIN_PLAYER_ID, PlayerSettings
from player_ext.state import RepeatMode
from player_ext.state_files import StateFile
from tests.support.commands import run_segue
from tests.support.window import WindowDriver
from ui.desktop.services.playlist_model import DRAFT_ID

ARCHIVE = Path(__file__).with_name("state_c4088d9.tar.xz")
START_TIME = 1_700_000_000
PLAY_COUNT = 306


@pytest.fixture
def extracted_directory(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def upgraded_engine(extracted_directory):
    shutil.copytree(extracted_directory / "data", DataPaths().data_directory)
    with closing(Engine()) as engine:
        yield engine


@pytest.fixture(params=["data directory", "backup", "automatic backup"])
def loaded_engine(request, extracted_directory):
    """An engine on the released database, opened in place or restored from a backup."""
    if request.param == "data directory":
        shutil.copytree(extracted_directory / "data", DataPaths().data_directory)
    elif request.param == "backup":
        run_segue("restore", extracted_directory / "backup.segue")
    else:
        run_segue("restore", *(extracted_directory / "data" / "backups").iterdir())
    with closing(Engine()) as engine:
        yield engine


def parse_track_number(uri):
    return int(Path(uri).stem)


def select_fields(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def read_play_counts(engine):
    with engine.store.read_transaction() as connection:
        query = "SELECT track_id, source, plays, rating FROM totals"
        return connection.execute(query).fetchall()


def test_library_and_sound_analysis_are_preserved(loaded_engine):
    assert run_segue("folders", "--json") == ["/srv/collection/music"]
    titles = {track.tags.title for track in loaded_engine.tracks.get_all_tracks()}
    assert titles >= {"Remote", "Hosted", *(f"Song {number}" for number in range(1, 25))}
    mpd_track_ids = loaded_engine.create_mpd_song_repository().get_ids_by_path(["remote/01.flac"])
    assert list(mpd_track_ids) == ["remote/01.flac"]
    assert not loaded_engine.audio.is_enabled
    loaded_engine.audio.set_enabled(True)
    vectors = loaded_engine.audio.get_embeddings().vectors[1:25]
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=0.01)


def test_plays_are_preserved(loaded_engine):
    plays = run_segue("history", "--json")
    assert len(plays) == PLAY_COUNT
    keys = ("title", "started_at", "played", "ended", "chosen_by", "source")
    assert select_fields(plays[:4] + plays[-3:], *keys) == [
        ("Song 24", START_TIME - 9000, None, "unknown", "unknown", "listenbrainz"),
        ("Unowned", START_TIME - 8000, None, "unknown", "unknown", "listenbrainz"),
        ("Song 7", START_TIME - 7000, None, "unknown", "unknown", "listenbrainz"),
        ("Song 1", START_TIME, 12, "finished", "listener", "builtin"),
        ("Song 21", START_TIME + 60_000, 2, "skipped", "segue", "mpd"),
        ("Song 22", START_TIME + 60_200, 0, "error", "unknown", "mpris:vlc"),
        ("Song 23", START_TIME + 60_400, 5, "stopped", "listener", "builtin"),
    ]


def test_imports_are_preserved_and_can_be_undone(loaded_engine):
    assert select_fields(
        run_segue("imports", "--json"), "name", "plays", "totals", "playlists"
    ) == [
        ("first.jsonl", 2, 0, 0),
        ("second.jsonl", 1, 0, 0),
        ("rhythmdb.xml", 0, 1, 0),
        ("rhythmdb-later.xml", 0, 1, 0),
        ("playlists.xml", 0, 0, 2),
    ]
    # The second import holds a duplicate of the play of Song 24, which therefore remains.
    run_segue("imports", "--undo", 1)
    titles = [play["title"] for play in run_segue("history", "--json")]
    assert (len(titles), titles[:3]) == (PLAY_COUNT - 1, ["Song 24", "Song 7", "Song 1"])

    assert read_play_counts(loaded_engine) == [(3, "rhythmbox", 9, 4)]
    run_segue("imports", "--undo", 4)
    assert read_play_counts(loaded_engine) == [(3, "rhythmbox", 7, 4)]


def test_playlists_are_preserved(loaded_engine):
    playlists = {
        playlist["name"]: (list(map(parse_track_number, playlist["tracks"])), playlist["missing"])
        for playlist in run_segue("playlists", "--json")
    }
    assert playlists == {
        "Created": ([6, 12, 18], []),
        "Imported": ([4, 10], []),
        "Imported and edited": ([5, 11, 17], []),
        "Mirrored": ([1, 8], ["/srv/collection/music/absent.flac"]),
        "Mirrored and edited": ([2, 9, 15], []),
    }
    # Only the stored `edited` flag keeps a playlist whose source is removed.
    run_segue("imports", "--undo", 5)
    for name in ("Mirrored", "Mirrored and edited"):
        loaded_engine.playlists.stop_mirroring(loaded_engine.playlists.find_by_label(name).source)
    names = {playlist["name"] for playlist in run_segue("playlists", "--json")}
    assert names == {"Created", "Imported and edited", "Mirrored and edited"}


def test_feedback_is_preserved(loaded_engine):
    rows = run_segue("feedback", "--json")
    assert [(row["kind"], parse_track_number(row["uri"]), row["at"]) for row in rows] == [
        ("never-artist", 20, START_TIME + 61_004),
        ("never", 19, START_TIME + 61_003),
        ("not-for-playlist", 18, START_TIME + 61_002),
        ("not-now", 17, START_TIME + 61_001),
        ("more", 16, START_TIME + 61_000),
    ]
    assert (
        loaded_engine.feedback.list_entries()[2].playlist_id
        == loaded_engine.playlists.find_by_label("Created").id
    )


def test_settings_are_preserved(loaded_engine):
    assert run_segue("rules", "--json") == {
        "dial": 0.8,
        "albums": True,
        "artist_tracks": 5,
        "song_tracks": 40,
        "song_days": 1.5,
        "folders": ["Demos"],
        "genres": ["Polka"],
        "shortest": 5,
        "longest": 900,
        "spoken": False,
        "christmas": False,
    }
    assert run_segue("private", "--json") == {"private": True}
    private_interval = (START_TIME + 70_000, START_TIME + 80_000)
    expected_privacy = (True, START_TIME + 90_000, (private_interval,))
    assert astuple(loaded_engine.history.privacy) == expected_privacy
    expected_players = ("mpris:vlc", {"mpd"}, {"mpris:mpv": False}, "/run/music/socket", 6611)
    assert astuple(loaded_engine.settings.get_section(PlayerSettings))[:5] == expected_players
    # The suffix makes the next connection to MPD read all tags again.
    assert loaded_engine.settings.get_section(MpdSyncState).version == "1700000123 old"


def test_player_state_files_are_preserved(upgraded_engine):
    paths = upgraded_engine.paths
    entries = [
        (2, 2, SelectionSource.LISTENER, ""),
        (1, 1, SelectionSource.LISTENER, ""),
        (3, 3, SelectionSource.SEGUE, "Next on the album"),
    ]
    assert StateFile(paths, BUILTIN_PLAYER_ID, SavedQueue).read_state() == SavedQueue(
        entries, [1, 2, 3]
    )
    assert StateFile(paths, BUILTIN_PLAYER_ID, PlaybackPosition).read_state() == PlaybackPosition(
        2, 4, True, 0.6, RepeatMode.ALL
    )
    assert StateFile(paths, "mpd", RecommendationMarks).read_state() == RecommendationMarks(
        {17: ("remote/01.flac", "Same artist")}
    )
    expected_recommendation = LastRecommendation(4, "Same genre", START_TIME + 62_300)
    assert StateFile(paths, "mpris:vlc", LastRecommendation).read_state() == expected_recommendation

    journal = JournalFiles(paths, BUILTIN_PLAYER_ID).read_journal()
    records = (*journal.pending_plays, journal.active_play, journal.interrupted_play)
    assert [record.play for record in records] == [
        Play(
            1, START_TIME + 62_000, 12, EndReason.FINISHED, SelectionSource.SEGUE, BUILTIN_PLAYER_ID
        ),
        Play(
            2,
            START_TIME + 62_200,
            4,
            EndReason.STOPPED,
            SelectionSource.LISTENER,
            BUILTIN_PLAYER_ID,
        ),
        Play(
            23,
            START_TIME + 60_400,
            5,
            EndReason.STOPPED,
            SelectionSource.LISTENER,
            BUILTIN_PLAYER_ID,
        ),
    ]
    assert [record.track.tags.title for record in records] == ["Song 1", "Song 2", "Song 23"]
    flags = [(record.is_active, record.is_resumable) for record in records]
    assert flags == [(False, False), (True, False), (False, True)]


def test_embeddings_are_preserved_and_weights_from_older_starting_weights_are_retrained(
    upgraded_engine,
):
    recommender = upgraded_engine.recommender
    with np.load(upgraded_engine.paths.learned_directory / "segue.npz") as arrays:
        assert "next.out" in arrays
    assert not recommender.get_trained_model().tuned_weights
    assert recommender.is_training_due()
    assert set(recommender.get_trained_model("hawkes").hawkes.songs) >= {1, 7}


def test_window_restores_its_state_and_logs_the_pending_plays(upgraded_engine, qtbot):
    upgraded_engine.settings.update_section(PlayerSettings, selected_player_id=BUILTIN_PLAYER_ID)
    driver = WindowDriver(qtbot)
    try:
        assert driver.window.window_state.is_compact
        assert (driver.window.width(), driver.window.height()) == (420, 640)
        assert driver.context.playlist_model.playlists[DRAFT_ID].entries == [1, 2]
        assert driver.context.ui_settings.value("theme") == "Dark"
        assert driver.context.ui_settings.value("close_to_tray", False, bool)
        driver.wait_until(lambda: driver.window.location == "History")
        # The third entry is a recommendation, which auto-queue removes because repeat is on.
        driver.wait_until(lambda: [entry.track.id for entry in driver.state.queue][:2] == [2, 1])
        driver.wait_until(lambda: upgraded_engine.history.count_plays() == PLAY_COUNT + 2)
    finally:
        driver.close()
