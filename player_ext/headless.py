"""Monitors players without a window, for `segue follow`."""

from collections.abc import Callable
from contextlib import ExitStack

from engine.engine import Engine
from engine.errors import BadInputError
from player_ext.controller import PlayerController
from player_ext.events import PlayerEvent
from player_ext.registry import create_player
from player_ext.settings import MPD_PLAYER_ID, MPRIS_ID_PREFIX
from player_ext.subsonic.service import SubsonicService
from player_ext.subsonic.settings import NOT_CONNECTED_MESSAGE, SubsonicSettings

type NamedEventHandler = Callable[[str, PlayerEvent], None]  # (player name, event)


def monitor_players(
    engine: Engine, protocol: str, log_only: bool, on_event: NamedEventHandler
) -> ExitStack:
    """Monitor MPD, or every MPRIS player, in the background until the result is closed."""
    exit_stack = ExitStack()
    # A nested stack, so that discovery stops before any controller is closed.
    controllers = exit_stack.enter_context(ExitStack())

    def start_controller(player_id: str) -> None:
        controller = PlayerController(engine, create_player(engine, player_id), log_only)
        controllers.callback(controller.close)
        controller.add_event_handler(lambda event: on_event(controller.player.name, event))
        controller.start()

    if protocol == MPD_PLAYER_ID:
        start_controller(MPD_PLAYER_ID)
    else:
        from player_ext.mpris.discovery import PlayerDiscovery

        discovery = PlayerDiscovery(
            lambda app_id: start_controller(MPRIS_ID_PREFIX + app_id),
            lambda event: on_event("MPRIS", event),
        )
        exit_stack.callback(discovery.close)
    return exit_stack


def monitor_subsonic_server(
    engine: Engine, log_only: bool, on_message: Callable[[str], None]
) -> ExitStack:
    """Follow the connected Subsonic server in the background until the result is closed."""
    if not engine.settings.get_section(SubsonicSettings).url:
        raise BadInputError(NOT_CONNECTED_MESSAGE)
    exit_stack = ExitStack()
    service = SubsonicService(engine, on_message, on_message, is_read_only=log_only)
    exit_stack.callback(service.close)
    service.request_poll()
    return exit_stack
