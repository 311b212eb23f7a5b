"""An in-memory keyring. Without this fixture, tests have no keyring."""

import keyring
import keyring.backend
import keyring.errors
import pytest


class MemoryKeyring(keyring.backend.KeyringBackend):
    priority = 0  # never selected automatically

    def __init__(self):
        super().__init__()
        self.passwords = {}
        self.is_locked = False
        self.access_count = 0

    def get_password(self, service, username):
        self._check_access()
        return self.passwords.get((service, username))

    def set_password(self, service, username, password):
        self._check_access()
        self.passwords[service, username] = password

    def delete_password(self, service, username):
        self._check_access()
        if self.passwords.pop((service, username), None) is None:
            raise keyring.errors.PasswordDeleteError("No such password!")

    def _check_access(self):
        self.access_count += 1
        if self.is_locked:
            raise keyring.errors.KeyringLocked("Failed to unlock the collection!")


@pytest.fixture
def memory_keyring():
    previous = keyring.get_keyring()
    keyring.set_keyring(MemoryKeyring())
    yield keyring.get_keyring()
    keyring.set_keyring(previous)


def find_files_containing(directory, text):
    """Return the names of the files under `directory` that contain `text`, plain or in hex."""
    encodings = (text.encode(), text.encode().hex().encode())
    return {
        path.name
        for path in directory.rglob("*")
        if path.is_file() and any(encoded in path.read_bytes() for encoded in encodings)
    }
