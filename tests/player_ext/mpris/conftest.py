import sys

import pytest

if sys.platform != "linux":  # jeepney is installed only on Linux.
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def create_fake_player(session_bus, exit_stack):
    from tests.support.desktop_bus import FakeMprisPlayer

    def create_player(name):
        fake_player = FakeMprisPlayer(name)
        exit_stack.callback(fake_player.close)
        return fake_player

    return create_player
