import os
import time

from engine.atomic_write import STALE_AFTER_SECONDS, write_atomically
from engine.engine import Engine
from tests.support.forking import fork_child, wait_for_child


def test_start_up_deletes_stale_temporary_files_and_keeps_recent_ones(engine):
    paths = engine.paths
    directories = (
        paths.data_directory,
        paths.cache_directory,
        paths.learned_directory,
        paths.data_directory / "backups",
    )

    for directory in directories:
        directory.mkdir(exist_ok=True)

        def exit_while_writing(write_line, path=directory / "file"):
            with write_atomically(path):
                os._exit(9)

        wait_for_child(*fork_child(exit_while_writing))
    assert len(list(paths.data_directory.rglob("*.part"))) == len(directories)
    (unrelated_path := paths.data_directory / "notes.part").touch()
    for path in paths.data_directory.rglob("*.part"):
        os.utime(path, (0, time.time() - STALE_AFTER_SECONDS - 1))

    with write_atomically(paths.cache_directory / "in use"):
        Engine().close()

    assert list(paths.data_directory.rglob("*.part")) == [unrelated_path]
    assert (paths.cache_directory / "in use").exists()
