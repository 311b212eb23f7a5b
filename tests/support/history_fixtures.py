"""Fixtures for the tests of `engine.history` and `engine.importing`."""

import time
from itertools import count

import pytest

from engine.library.track import Tags
from tests.support.histories import SALT, TIDE
from tests.support.library import add_tracks


@pytest.fixture
def import_contents(engine, tmp_path):
    """A function that imports each argument from a file whose name does not indicate its format."""
    file_numbers = count()

    def import_contents(*contents, suffix="", **options):
        paths = [tmp_path / f"export-{next(file_numbers)}{suffix}" for _ in contents]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return engine.importer.import_paths(paths, **options)

    return import_contents


@pytest.fixture
def track_ids(engine):
    """The ids of TIDE and SALT in the library. BRUME is not in the library."""
    tags = [Tags(title, artist, album, duration=200) for artist, title, album in (TIDE, SALT)]
    return add_tracks(engine, tags)


@pytest.fixture
def set_time_zone():
    with pytest.MonkeyPatch.context() as patch:

        def set_time_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield set_time_zone
    time.tzset()


@pytest.fixture
def read_history(engine):
    return lambda: [entry for batch in engine.history.iter_batches() for entry in batch]


@pytest.fixture
def dump_database(engine):
    def dump_database():
        with engine.store.read_transaction() as db:
            return list(db.iterdump())

    return dump_database
