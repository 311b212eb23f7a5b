"""MPD's password, which is stored apart from the host in the settings."""

import logging

from engine.engine import Engine
from engine.errors import SegueError
from player_ext.settings import PlayerSettings

_ACCOUNT_PREFIX = "mpd:"  # followed by `PlayerSettings.mpd_host`


def split_password(text: str) -> tuple[str, str]:
    """Return the host and the password of `text`, which has the format of `MPD_HOST`."""
    if "@" in text and not text.startswith(("@", "/")):
        password, _, host = text.partition("@")
        return host, password
    return text, ""


def get_saved_password(engine: Engine, settings: PlayerSettings) -> str:
    """Return the password of `settings.mpd_host`, or "". May block, or raise `CredentialError`."""
    if not settings.has_mpd_password:  # Reading a locked keyring would prompt the user.
        return ""
    from player_ext.credentials import CredentialStore

    return CredentialStore(engine.paths).get_password(_ACCOUNT_PREFIX + settings.mpd_host) or ""


def save_host(engine: Engine, host_text: str, password: str | None = None) -> PlayerSettings:
    """Store the host, and its password: the one in `host_text`, or else `password`.

    An empty `password` deletes the saved one. None keeps it, unless the host has changed.
    """
    from player_ext.credentials import CredentialStore

    credentials = CredentialStore(engine.paths)
    previous = engine.settings.get_section(PlayerSettings)
    host, inline_password = split_password(host_text.strip())
    password = inline_password or password
    if password is None and host == previous.mpd_host:
        return previous
    if password:
        credentials.set_password(_ACCOUNT_PREFIX + host, password)
    settings = engine.settings.update_section(
        PlayerSettings, mpd_host=host, has_mpd_password=bool(password)
    )
    if previous.has_mpd_password and (host != previous.mpd_host or not password):
        credentials.delete_password(_ACCOUNT_PREFIX + previous.mpd_host)
    return settings


def move_password_out_of_database(engine: Engine) -> None:
    """Move a password that an earlier version, or its backup, left in `mpd_host`.

    A failure is logged, and leaves the password in use where it is.
    """
    host_text = engine.settings.get_section(PlayerSettings).mpd_host
    host, password = split_password(host_text)
    if not password:
        return
    from player_ext.credentials import CredentialError, CredentialStore

    credentials = CredentialStore(engine.paths)
    try:
        try:
            credentials.set_password(_ACCOUNT_PREFIX + host, password)
        except CredentialError:  # Unlike the database, the file is not copied to backups.
            credentials.update_file(_ACCOUNT_PREFIX + host, password)
        with engine.backups.password_erasure_transaction():
            if engine.settings.get_section(PlayerSettings).mpd_host == host_text:
                engine.settings.update_section(PlayerSettings, mpd_host=host, has_mpd_password=True)
    except (SegueError, OSError) as error:
        logging.getLogger(__name__).warning("Could not move MPD's password. %s", error)
