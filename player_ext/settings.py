"""Player ids, and the user's settings for each player."""

from typing import ClassVar

import msgspec

from engine.errors import BadInputError
from engine.settings import Settings

BUILTIN_PLAYER_ID = "builtin"
MPD_PLAYER_ID = "mpd"
MPRIS_ID_PREFIX = "mpris:"  # followed by the application's D-Bus name


class PlayerSettings(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "Players"

    # The player that the window controls.
    selected_player_id: str = msgspec.field(default=BUILTIN_PLAYER_ID, name="chosen")
    auto_queue_disabled_ids: frozenset[str] = msgspec.field(
        default=frozenset(), name="auto_queue_off"
    )
    # By MPRIS player id: whether its plays are recorded, if the user has set that explicitly.
    recording_overrides: dict[str, bool] = msgspec.field(default_factory=dict, name="counted")
    mpd_host: str = ""  # a host name or socket; MPD_HOST applies if this is empty
    mpd_port: int | None = None
    has_mpd_password: bool = False  # whether `CredentialStore` has one for `mpd_host`


def is_auto_queue_enabled(settings: Settings, player_id: str) -> bool:
    return player_id not in settings.get_section(PlayerSettings).auto_queue_disabled_ids


def set_auto_queue_enabled(settings: Settings, player_id: str, enabled: bool) -> None:
    """The setting applies to every process that monitors `player_id`."""
    disabled_ids = settings.get_section(PlayerSettings).auto_queue_disabled_ids
    disabled_ids = disabled_ids - {player_id} if enabled else disabled_ids | {player_id}
    settings.update_section(PlayerSettings, auto_queue_disabled_ids=disabled_ids)


def set_recording_enabled(settings: Settings, player_id: str, enabled: bool) -> None:
    """Raise `BadInputError` unless `player_id` is an MPRIS player."""
    if not player_id.startswith(MPRIS_ID_PREFIX):
        raise BadInputError("Only MPRIS players can be ignored. Try private listening instead.")
    overrides = settings.get_section(PlayerSettings).recording_overrides
    settings.update_section(PlayerSettings, recording_overrides=overrides | {player_id: enabled})
