"""Updates the mirrors of playlist files during a scan."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from engine.errors import BadInputError
from engine.parsing.uris import path_to_uri
from engine.playlists.identity import get_source_path
from engine.playlists.repository import PlaylistRepository
from engine.progress import ProgressCallback
from engine.scanning.file_walker import compute_signature
from engine.scanning.messages import ReadFailure
from engine.scanning.repository import ScanRepository
from engine.store.database import Store


def refresh_playlists(
    store: Store,
    changed_paths: Sequence[bytes],
    deleted_paths: Sequence[bytes],
    progress: ProgressCallback,
) -> tuple[int, dict[bytes, ReadFailure]]:
    """Mirror `changed_paths` and changed imported files, and stop mirroring `deleted_paths`.

    Returns the number of playlists read, and the failures by path.
    """
    playlists = PlaylistRepository(store)
    repository = ScanRepository(store)
    with store.read_transaction():
        imported_signatures = _find_changed_imports(repository, playlists.list_file_sources())
    paths = list(dict.fromkeys([*changed_paths, *imported_signatures]))
    if not (paths or deleted_paths):
        return 0, {}
    from engine.parsing.files import read_bytes
    from engine.playlists.formats import MAX_FILE_BYTES, parse_playlists
    from engine.playlists.publishing import PlaylistPublisher

    playlist_count = 0
    failures = {}
    _apply_playlist_moves(playlists, changed_paths, deleted_paths)
    deleted_sources = [path_to_uri(path) for path in deleted_paths]
    for read_count, path in enumerate(paths):
        progress("Reading playlists", read_count, len(paths))
        file_path = Path(os.fsdecode(path))
        try:
            content = read_bytes(file_path, MAX_FILE_BYTES)
            is_mix = PlaylistPublisher(store).is_published_file(file_path, content)
            parsed_playlists = [] if is_mix else parse_playlists(content, file_path)
        except (BadInputError, OSError) as error:
            failures[path] = ReadFailure.from_error(error)
            parsed_playlists = []
        with store.write_transaction():
            for playlist in parsed_playlists:
                source = playlist.source or ""
                # A copy of another file is mirrored too, since either file may be deleted later.
                if not playlists.find_duplicate(source, playlist, among_files=False):
                    playlists.mirror_playlist(
                        source, playlist.name, playlist.entries, deleted_sources=deleted_sources
                    )
            if path in imported_signatures:
                repository.save_playlist_signature(path, imported_signatures[path])
        playlist_count += len(parsed_playlists)
    for source in deleted_sources:
        playlists.copy_feedback_to_duplicates(source)
        playlists.stop_mirroring(source)
    return playlist_count, failures


def _find_changed_imports(repository: ScanRepository, sources: Sequence[str]) -> dict[bytes, int]:
    """Return the new signatures of changed `sources` outside the roots. Ignores missing files."""
    signatures = {}
    for path in map(os.fsencode, set(map(get_source_path, sources))):
        if repository.has_file(path):
            continue
        try:
            signature = compute_signature(os.stat(path))
        except OSError:
            continue
        if not repository.has_playlist_signature(path, signature):
            signatures[path] = signature
    return signatures


def _apply_playlist_moves(
    playlists: PlaylistRepository, changed_paths: Sequence[bytes], deleted_paths: Sequence[bytes]
) -> None:
    """Keep the playlist of a file that has moved to another directory under the same name.

    A file name that several of the files share is ambiguous, so those are matched by content.
    """
    changed_counts = Counter(map(os.path.basename, changed_paths))
    deleted_counts = Counter(map(os.path.basename, deleted_paths))
    deleted_by_name = {os.path.basename(path): path for path in deleted_paths}
    for path in changed_paths:
        name = os.path.basename(path)
        if changed_counts[name] == deleted_counts[name] == 1:
            playlists.change_source(path_to_uri(deleted_by_name[name]), path_to_uri(path))
