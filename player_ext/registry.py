"""Lists and creates players, and stores which one the window controls."""

import sys
from contextlib import suppress
from functools import partial

import msgspec

from engine.engine import Engine
from engine.errors import BadInputError
from player_ext.player import Player
from player_ext.remote import CommandRejectedError, PlayerUnavailableError
from player_ext.settings import BUILTIN_PLAYER_ID, MPD_PLAYER_ID, MPRIS_ID_PREFIX, PlayerSettings

HAS_MPRIS = sys.platform == "linux"


class PlayerInfo(msgspec.Struct, frozen=True):
    id: str
    name: str
    is_recorded: bool = True  # whether its plays are added to the history
    can_queue: bool = True


def list_players(engine: Engine) -> list[PlayerInfo]:
    """Return the built-in player, MPD, and each running or configured MPRIS player. May block."""
    players = [PlayerInfo(BUILTIN_PLAYER_ID, "Segue"), PlayerInfo(MPD_PLAYER_ID, "MPD")]
    if not HAS_MPRIS:
        return players
    from player_ext.mpris.adapters import ADAPTERS, find_adapter
    from player_ext.mpris.discovery import is_recording_enabled, list_running_apps

    settings = engine.settings.get_section(PlayerSettings)
    configured_ids = (
        settings.selected_player_id,
        *settings.recording_overrides,
        *settings.auto_queue_disabled_ids,
    )
    app_ids = [
        player_id.removeprefix(MPRIS_ID_PREFIX)
        for player_id in configured_ids
        if player_id.startswith(MPRIS_ID_PREFIX)
    ]
    names = {app_id: app_id for app_id in app_ids}
    with suppress(PlayerUnavailableError, CommandRejectedError):
        names |= list_running_apps()
    names |= {app_id: adapter.name for app_id, adapter in ADAPTERS.items() if app_id in names}
    return players + [
        PlayerInfo(
            MPRIS_ID_PREFIX + app_id,
            name,
            is_recorded=is_recording_enabled(app_id, settings),
            can_queue=find_adapter(app_id) is not None,
        )
        for app_id, name in sorted(names.items())
    ]


def parse_player_id(text: str) -> str:
    """Normalize and validate an id that the user typed. The player need not be running."""
    player_id = text.strip().lower()
    is_mpris_id = player_id.startswith(MPRIS_ID_PREFIX) and player_id != MPRIS_ID_PREFIX
    if is_mpris_id or player_id in (BUILTIN_PLAYER_ID, MPD_PLAYER_ID):
        return player_id
    raise BadInputError(
        f"There is no player {text}. "
        f"Ids are {BUILTIN_PLAYER_ID}, {MPD_PLAYER_ID} and {MPRIS_ID_PREFIX}NAME."
    )


def get_selected_player_id(engine: Engine) -> str:
    """Return the stored id, or the built-in player's if this platform does not support it."""
    player_id = engine.settings.get_section(PlayerSettings).selected_player_id
    if player_id.startswith(MPRIS_ID_PREFIX) and not HAS_MPRIS:
        return BUILTIN_PLAYER_ID
    return player_id


def set_selected_player_id(engine: Engine, player_id: str) -> None:
    engine.settings.update_section(PlayerSettings, selected_player_id=player_id)


def create_player(engine: Engine, player_id: str) -> Player:
    """Create a player for a `PlayerController`. Never blocks, and imports only that back end."""
    if player_id == MPD_PLAYER_ID:
        from player_ext.mpd.player import MpdPlayer

        return MpdPlayer(engine)
    if player_id.startswith(MPRIS_ID_PREFIX):
        from player_ext.mpris.player import MprisPlayer

        return MprisPlayer(engine, player_id.removeprefix(MPRIS_ID_PREFIX))
    from player_ext.builtin.player import BuiltinPlayer
    from player_ext.subsonic.playback import get_playable_origins, open_song

    return BuiltinPlayer(engine, partial(open_song, engine), partial(get_playable_origins, engine))
