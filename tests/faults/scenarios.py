"""Operations that must survive SIGKILL at any time. To add one, add a class to `SCENARIOS`."""

import math
import sqlite3
from contextlib import closing
from functools import partial

from engine.engine import Engine, restore_backup
from engine.history.play import Play
from engine.paths import DataPaths
from engine.recommend.data import cache
from engine.recommend.training.__main__ import train_and_save
from engine.store import migrate, snapshots
from tests.support.audio import write_audio
from tests.support.histories import START_TIME, make_spotify_export
from tests.support.library import add_tracks, make_unrelated_tags, record_plays

INITIAL_PLAY_COUNT = 300


def open_engine(directory):
    return closing(Engine(directory / "home"))


class Scenario:
    """Every scenario must preserve the `INITIAL_PLAY_COUNT` plays before `START_TIME`."""

    def prepare_directory(self, engine, directory):
        """Runs once. Each attempt gets a fresh copy of `directory`."""
        record_plays(engine, add_tracks(engine, make_unrelated_tags(INITIAL_PLAY_COUNT)))

    def apply_patches(self, monkeypatch, directory):
        """Patch Segue itself. Runs after `prepare_directory`."""

    def run_operation(self, directory, acknowledge):
        """Runs in a child process, and calls `acknowledge` with each committed result."""
        raise NotImplementedError

    def verify_state(self, engine, directory, acknowledgements):
        """Runs after the child process has exited or been killed."""
        raise NotImplementedError


class RecordPlays(Scenario):
    def run_operation(self, directory, acknowledge):
        with open_engine(directory) as engine:
            for started_at in range(START_TIME, START_TIME + 30):
                engine.history.add_plays([Play(1, started_at)])
                acknowledge(started_at)

    def verify_state(self, engine, directory, acknowledgements):
        entries = engine.history.get_page(0, engine.history.count_plays(START_TIME))
        assert {entry.started_at for entry in entries} >= set(map(float, acknowledgements))
        assert len(entries) <= len(acknowledgements) + 1


class ImportHistory(Scenario):
    def prepare_directory(self, engine, directory):
        super().prepare_directory(engine, directory)
        plays = [
            ((f"Artist {index % 400}", f"Song {index % 400}", ""), START_TIME + 300 * index)
            for index in range(1500)
        ]
        (directory / "export.json").write_text(make_spotify_export(plays))

    def run_operation(self, directory, acknowledge):
        with open_engine(directory) as engine:
            acknowledge(engine.importer.import_paths([directory / "export.json"]).play_count)

    def verify_state(self, engine, directory, acknowledgements):
        row_counts = (
            engine.history.count_plays(START_TIME),
            len(engine.importer.list_imports()),
            len(engine.tracks.get_tracks([400])),
        )
        assert row_counts == (1500, 1, 1) or (row_counts == (0, 0, 0) and not acknowledgements)


class MigrateSchema(Scenario):
    def apply_patches(self, monkeypatch, directory):
        first_script = directory.with_name("901_move_plays.sql")
        first_script.write_text("CREATE TABLE moved AS SELECT * FROM plays; DELETE FROM plays;")
        second_script = directory.with_name("902_restore_plays.sql")
        second_script.write_text("INSERT INTO plays SELECT * FROM moved; DROP TABLE moved;")
        scripts = [*migrate.MIGRATION_SCRIPTS, first_script, second_script]
        monkeypatch.setattr(migrate, "MIGRATION_SCRIPTS", scripts)

    def run_operation(self, directory, acknowledge):
        with open_engine(directory):
            pass

    def verify_state(self, engine, directory, acknowledgements):
        backup_paths = snapshots.list_automatic_backups(engine.paths.database_path)
        assert backup_paths
        for backup_path in backup_paths:
            assert_backup_is_intact(backup_path)


class ScanLibrary(Scenario):
    def prepare_directory(self, engine, directory):
        super().prepare_directory(engine, directory)
        music_directory = directory / "music"
        for number in range(24):
            write_audio(music_directory / "old" / f"{number}.flac", 0.1, title=f"Old {number}")
        engine.scanner.scan_directories([music_directory])
        record_plays(engine, [track.id for track in get_file_tracks(engine)], START_TIME)
        (music_directory / "old").rename(music_directory / "moved")
        for number in range(24):
            write_audio(music_directory / "new" / f"{number}.flac", 0.1, title=f"New {number}")

    def run_operation(self, directory, acknowledge):
        with open_engine(directory) as engine:
            engine.scanner.scan_directories()

    def verify_state(self, engine, directory, acknowledgements):
        engine.scanner.scan_directories()
        assert [track.available for track in get_file_tracks(engine)] == [True] * 48
        played_uris = {entry.track.uri for entry in engine.history.get_page(0, 24)}
        assert played_uris == {path.as_uri() for path in (directory / "music" / "moved").iterdir()}


class ExportFiles(Scenario):
    PLAYLIST_NAMES = ("list.m3u8", "list.xspf")
    FILE_NAMES = (*PLAYLIST_NAMES, "log.csv", "backup")
    OLD_CONTENT = b"old content"

    def prepare_directory(self, engine, directory):
        super().prepare_directory(engine, directory)
        self.run_operation(directory, print)
        self.new_contents = {name: (directory / name).read_bytes() for name in self.FILE_NAMES}
        for name in self.FILE_NAMES:
            (directory / name).write_bytes(self.OLD_CONTENT)

    def run_operation(self, directory, acknowledge):
        track_ids = list(range(1, INITIAL_PLAY_COUNT))
        with open_engine(directory) as engine:
            for name in self.PLAYLIST_NAMES:
                engine.exporter.write_playlist(track_ids, directory / name, overwrite=True)
            engine.history.export_plays(directory / "log.csv")
            engine.backups.write_backup(directory / "backup")

    def verify_state(self, engine, directory, acknowledgements):
        for name in self.FILE_NAMES:
            assert (directory / name).read_bytes() in (self.OLD_CONTENT, self.new_contents[name])


class ErasePlays(Scenario):
    def prepare_directory(self, engine, directory):
        super().prepare_directory(engine, directory)
        record_plays(engine, [1] * 50, START_TIME)
        engine.store.create_automatic_backup()

    def run_operation(self, directory, acknowledge):
        with open_engine(directory) as engine:
            acknowledge(engine.history.erase_period(START_TIME, math.inf))

    def verify_state(self, engine, directory, acknowledgements):
        assert engine.history.count_plays(START_TIME) in ([0] if acknowledgements else [0, 50])
        assert_backup_is_intact(snapshots.list_automatic_backups(engine.paths.database_path)[0])


class RestoreBackup(Scenario):
    def prepare_directory(self, engine, directory):
        super().prepare_directory(engine, directory)
        engine.backups.write_backup(directory / "backup")
        record_plays(engine, [1] * 50, START_TIME)

    def run_operation(self, directory, acknowledge):
        paths = DataPaths(directory / "home")
        acknowledge(restore_backup(paths, directory / "backup", replace=True))

    def verify_state(self, engine, directory, acknowledgements):
        if play_count := engine.history.count_plays(START_TIME):
            assert play_count == 50
            assert not acknowledgements
        else:
            (previous_database_path,) = engine.paths.data_directory.glob("replaced-*.db")
            assert_backup_is_intact(previous_database_path)


class TrainModel(Scenario):
    def apply_patches(self, monkeypatch, directory):
        """Train less and save more often, so that more kills interrupt a write."""
        from engine.recommend.training import tuning

        monkeypatch.setattr(tuning, "HawkesOptions", partial(tuning.HawkesOptions, max_steps=2))
        monkeypatch.setattr(cache, "SNAPSHOT_INTERVAL_ROWS", 1)

    def run_operation(self, directory, acknowledge):
        import torch

        torch.set_num_threads(1)  # A thread pool is unusable after a fork.
        with open_engine(directory) as engine:
            acknowledge(train_and_save(engine.store, engine.paths, "hawkes")["plays"])

    def verify_state(self, engine, directory, acknowledgements):
        is_saved = (engine.paths.learned_directory / "hawkes.npz").exists()
        assert is_saved or not acknowledgements
        assert bool(engine.recommender.get_trained_model("hawkes").hawkes) == is_saved
        assert len(engine.recommendations.get_auto_queue(3, at=START_TIME)) == 3


def get_file_tracks(engine):
    return [track for track in engine.tracks.get_all_tracks() if track.uri.startswith("file:")]


def assert_backup_is_intact(backup_path):
    with closing(sqlite3.connect(backup_path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        query = "SELECT count(*) FROM plays WHERE started_at < ?"
        assert connection.execute(query, (START_TIME,)).fetchone() == (INITIAL_PLAY_COUNT,)


SCENARIOS = [
    RecordPlays,
    ImportHistory,
    MigrateSchema,
    ScanLibrary,
    ExportFiles,
    ErasePlays,
    RestoreBackup,
    TrainModel,
]
