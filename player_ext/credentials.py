"""Passwords, which are kept out of the database and so out of its backups.

They are stored in the system's keyring or, if there is none, in a file that only the owner can
read. Every call may block, because a locked keyring prompts the user.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum

import msgspec
from filelock import FileLock

from engine.atomic_write import sync_directory, write_atomically
from engine.errors import SegueError
from engine.paths import DataPaths

KEYRING_SERVICE = "segue"
PASSWORD_FILE_NAME = "passwords.json"
# Reconnecting clients read a password every few seconds, and each read of a locked keyring prompts.
KEYRING_RETRY_SECONDS = 600.0

# By data directory: the monotonic time and the message of the last failed read of the keyring.
_failed_reads: dict[str, tuple[float, str]] = {}


class CredentialError(SegueError):
    """The keyring or the password file is unusable."""


class PasswordLocation(StrEnum):
    KEYRING = "keyring"
    FILE = "file"


class CredentialStore:
    """An `account` names the server, so that a password is never sent to another one."""

    def __init__(self, paths: DataPaths) -> None:
        self.file_path = paths.data_directory / PASSWORD_FILE_NAME

    def get_password(self, account: str) -> str | None:
        if (password := self._read_file().get(account)) is not None:
            return password
        import keyring

        failure = _failed_reads.get(str(self.file_path))
        if failure and time.monotonic() - failure[0] < KEYRING_RETRY_SECONDS:
            raise CredentialError(failure[1])
        try:
            with _translate_keyring_errors():
                password = keyring.get_password(KEYRING_SERVICE, account)
        except CredentialError as error:
            _failed_reads[str(self.file_path)] = (time.monotonic(), str(error))
            raise
        return password

    def set_password(self, account: str, password: str) -> PasswordLocation:
        """Raise `CredentialError` if there is a keyring but it rejects the password."""
        import keyring

        is_stored = False
        with _translate_keyring_errors():
            keyring.set_password(KEYRING_SERVICE, account, password)
            # `keyring --disable` selects a back end that discards passwords without an error.
            is_stored = keyring.get_password(KEYRING_SERVICE, account) == password
        _failed_reads.pop(str(self.file_path), None)
        self.update_file(account, None if is_stored else password)
        return PasswordLocation.KEYRING if is_stored else PasswordLocation.FILE

    def delete_password(self, account: str) -> None:
        import keyring.errors

        self.update_file(account, None)
        with _translate_keyring_errors(), suppress(keyring.errors.PasswordDeleteError):
            keyring.delete_password(KEYRING_SERVICE, account)

    def update_file(self, account: str, password: str | None) -> None:
        """Set the entry of `account` in the password file, or remove it if `password` is None."""
        if password is None and not self.file_path.exists():
            return
        with FileLock(self.file_path.with_suffix(".lock")):
            passwords = self._read_file()
            passwords.pop(account, None)
            if password is not None:
                passwords[account] = password
            if passwords:
                with write_atomically(self.file_path, 0o600) as file:
                    file.write(msgspec.json.encode(passwords))
            else:
                self.file_path.unlink(missing_ok=True)
                sync_directory(self.file_path.parent)

    def _read_file(self) -> dict[str, str]:
        try:
            return msgspec.json.decode(self.file_path.read_bytes(), type=dict[str, str])
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise CredentialError(f"Cannot read {self.file_path}: {error.strerror}.") from error
        except ValueError:  # A `UnicodeDecodeError` would carry the passwords into a log.
            message = f"{self.file_path} is damaged. Delete it, and enter the password again."
            raise CredentialError(message) from None


@contextmanager
def _translate_keyring_errors() -> Iterator[None]:
    """Skip the rest of the block if there is no keyring."""
    from keyring.errors import NoKeyringError

    try:
        yield
    except NoKeyringError:
        pass
    except Exception as error:  # Back ends also raise the errors of D-Bus and the operating system.
        cause = str(error).rstrip(".!") or type(error).__name__
        raise CredentialError(f"Cannot use the system's keyring: {cause}.") from error
