"""Updates playlists outside Segue, replacing only those that it wrote and nobody edited."""

import hashlib
import itertools
import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from pathvalidate import sanitize_filename

from engine.atomic_write import create_directory, write_atomically
from engine.parsing.files import prefix_errors
from engine.parsing.uris import display_path, path_to_uri, to_filesystem_encoding
from engine.playlists.exporter import PlaylistExporter
from engine.playlists.format_utils import replace_control_characters
from engine.playlists.publication_repository import PublicationRepository
from engine.playlists.types import PlaylistDestination
from engine.store.database import Store

_MAX_STEM_BYTES = 120
_MAX_FILE_BYTES = 2**26  # far more than any mix


class PlaylistPublisher:
    """The caller must prevent concurrent calls for one destination."""

    def __init__(self, store: Store) -> None:
        self._repository = PublicationRepository(store)

    def publish_playlists(
        self, destination: PlaylistDestination, playlists: Mapping[str, Sequence[int]]
    ) -> list[str]:
        """Make Segue's playlists in `destination` equal `playlists`, and return any warnings."""
        key = destination.key
        existing_names = set(destination.list_names())
        own_contents = {}
        warnings = []
        for name, digests in self._repository.get_digests(key).items():
            content = destination.read_playlist(name) if name in existing_names else None
            if content is not None and _compute_digest(content) in digests:
                own_contents[name] = content
                continue
            self._repository.set_digests(key, name, [])
            if name in existing_names:
                warnings.append(f"{name} was edited, so Segue no longer updates it")
        # Like FAT, which phones and portable players use, ignore the case of names.
        taken_names = {name.casefold() for name in existing_names - own_contents.keys()}
        contents = {}
        for title, track_ids in playlists.items():
            suffixes = itertools.chain([""], (f" ({number})" for number in itertools.count(2)))
            names = (destination.format_name(title, suffix) for suffix in suffixes)
            name = next(name for name in names if name.casefold() not in taken_names)
            if content := destination.format_playlist(name, title, track_ids):
                taken_names.add(name.casefold())
                contents[name] = content
        for name in own_contents.keys() - contents.keys():
            destination.delete_playlist(name)
            self._repository.set_digests(key, name, [])
        for name, content in contents.items():
            if content != own_contents.get(name):
                # Both versions are recorded first, so that a crash leaves the playlist Segue's.
                versions = (content, own_contents.get(name, content))
                self._repository.set_digests(key, name, list(map(_compute_digest, versions)))
                destination.write_playlist(name, content)
                self._repository.set_digests(key, name, [_compute_digest(content)])
        return warnings

    def is_published(self, destination_key: str, name: str, content: bytes) -> bool:
        """Return whether Segue wrote `content`. Learning from it would reinforce its own picks."""
        digests = self._repository.get_digests(destination_key).get(name, ())
        return _compute_digest(content) in digests

    def is_published_file(self, path: Path, content: bytes) -> bool:
        name = _normalize_file_name(path.name)
        return self.is_published(_get_directory_key(path.parent), name, content)


class DirectoryDestination:
    """M3U8 files in `output_directory`, with paths relative to it if `relative` is true."""

    def __init__(self, store: Store, output_directory: Path, relative: bool) -> None:
        self.key = _get_directory_key(output_directory)
        self._directory = output_directory
        self._exporter = PlaylistExporter(store)
        self._relative = relative

    def list_names(self) -> list[str]:
        with prefix_errors(self._directory):
            create_directory(self._directory)
            return [_normalize_file_name(name) for name in os.listdir(self._directory)]

    def format_name(self, title: str, suffix: str) -> str:
        stem = unicodedata.normalize("NFC", replace_control_characters(title)).replace(": ", " - ")
        stem = sanitize_filename(stem, "_", max_len=_MAX_STEM_BYTES).strip(". ") or "Untitled"
        return f"{stem}{suffix}.m3u8"

    def format_playlist(self, name: str, title: str, track_ids: Sequence[int]) -> bytes:
        base_path = self._get_path(name) if self._relative else None
        return self._exporter.format_m3u(track_ids, title, base_path) if track_ids else b""

    def read_playlist(self, name: str) -> bytes | None:
        path = self._get_path(name)
        with prefix_errors(path):
            if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
                return None
            return path.read_bytes()

    def write_playlist(self, name: str, content: bytes) -> None:
        path = self._get_path(name)
        with prefix_errors(path), write_atomically(path) as file:
            file.write(content)

    def delete_playlist(self, name: str) -> None:
        path = self._get_path(name)
        with prefix_errors(path):
            path.unlink(missing_ok=True)

    def _get_path(self, name: str) -> Path:
        return self._directory / to_filesystem_encoding(name)


def _get_directory_key(directory: Path) -> str:
    return path_to_uri(os.path.realpath(directory))


def _normalize_file_name(name: str) -> str:
    return unicodedata.normalize("NFC", display_path(name))


def _compute_digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
