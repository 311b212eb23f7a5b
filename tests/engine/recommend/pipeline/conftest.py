import pytest

from tests.support.simulation import SessionSimulator, make_tags


@pytest.fixture
def simulator(engine):
    return SessionSimulator(engine, make_tags())
