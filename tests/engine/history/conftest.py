from itertools import count

import pytest

from engine.library.track import Tags
from tests.support.histories import SALT, TIDE
from tests.support.library import add_tracks


@pytest.fixture
def bring(engine, tmp_path):
    """Import some contents, each from a file whose name does not give its format away."""
    numbers = count()

    def run(*contents, suffix="", **options):
        paths = [tmp_path / f"export-{next(numbers)}{suffix}" for _ in contents]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return engine.imports.run(paths, **options)

    return run


@pytest.fixture
def owned(engine):
    """The library has TIDE and SALT, but not BRUME."""
    return add_tracks(engine, [Tags(s[1], s[0], s[2], duration=200) for s in (TIDE, SALT)])


@pytest.fixture
def log(engine):
    return lambda: [entry for batch in engine.history.stream() for entry in batch]


@pytest.fixture
def dump(engine):
    def everything():
        with engine.store.read() as db:
            return list(db.iterdump())

    return everything
