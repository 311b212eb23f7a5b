"""Lists each audio file, playlist and cue sheet under the root directories once."""

import os
import re
from collections import deque
from collections.abc import Iterable

from engine.library.audio_extensions import AUDIO_EXTENSIONS, UNSUPPORTED_AUDIO_EXTENSIONS
from engine.progress import ProgressCallback, ignore_progress

PLAYLIST_EXTENSIONS = frozenset(b"m3u m3u8 pls xspf wpl zpl".split())
CUE_EXTENSIONS = frozenset([b"cue"])
READ_EXTENSIONS = AUDIO_EXTENSIONS | UNSUPPORTED_AUDIO_EXTENSIONS  # given to the metadata reader
SCANNED_EXTENSIONS = READ_EXTENSIONS | PLAYLIST_EXTENSIONS | CUE_EXTENSIONS
# Part of a file's signature: a new version makes the next scan read those files once. A legacy
# Ogg content hash can only be recognized, and upgraded, before the file is remuxed.
_SIGNATURE_VERSIONS = {b"ogg": 1, b"oga": 1, b"opus": 1}
# A leading dot is not sufficient: ".38 Special" and "...And So On" are music directories.
_SYSTEM_DIRECTORY_PATTERN = re.compile(
    rb"\.(?:[a-z_]\S*|Apple\w+|Trash.*|Spotlight.*|TemporaryItems)|@eaDir|#recycle|#snapshot"
    rb"|__MACOSX|\$RECYCLE\.BIN|System Volume Information|lost\+found"
)


def get_extension(path: bytes) -> bytes:
    return path.rpartition(b".")[2].lower()


def compute_signature(stat_result: os.stat_result) -> int:
    """Includes `st_ctime_ns`, because tag editors can preserve a file's size and mtime."""
    return hash((stat_result.st_size, stat_result.st_mtime_ns, stat_result.st_ctime_ns))


def is_inside(path: bytes, directory: bytes) -> bool:
    return (path + b"/").startswith(directory.rstrip(b"/") + b"/")


class FileWalker:
    """Symbolic links are followed last, and only to targets that were not visited already."""

    def __init__(
        self, roots: Iterable[bytes], progress: ProgressCallback = ignore_progress
    ) -> None:
        self.signatures: dict[bytes, int] = {}
        self.problems: dict[bytes, str] = {}
        self._progress = progress
        self._visited_inodes: set[tuple[int, int]] = set()
        self._pending_links: deque[bytes] = deque()
        self._link_targets: set[bytes] = set()
        self._real_roots = []
        for root in roots:
            self._real_roots.append(os.path.realpath(root))
            self._walk_tree(root)
        file_links = []
        while self._pending_links:
            link = self._pending_links.popleft()
            if not os.path.isdir(link):
                file_links.append(link)
            elif not any(is_inside(root, os.path.realpath(link)) for root in self._real_roots):
                self._walk_tree(link)
        for link in sorted(file_links):
            self._add_file_link(link)

    def is_empty(self, directory: bytes) -> bool:
        prefix = directory.rstrip(b"/") + b"/"
        return not any(path.startswith(prefix) for path in self.signatures)

    def _walk_tree(self, top_directory: bytes) -> None:
        directories = [top_directory]
        while directories:
            directory = directories.pop()
            try:
                if self._mark_visited(os.stat(directory)):
                    directories += self._scan_directory(directory)
            except OSError as error:
                self.problems[directory] = error.strerror or str(error)

    def _scan_directory(self, directory: bytes) -> list[bytes]:
        """Record the files and links in `directory`, and return its subdirectories."""
        self._progress("Looking for music", len(self.signatures), None)
        signatures = self.signatures
        directories = []
        links = []
        with os.scandir(directory) as entries:
            for entry in entries:
                name = entry.name
                try:
                    if entry.is_file(follow_symlinks=False):
                        extension = name.rpartition(b".")[2].lower()
                        if extension in SCANNED_EXTENSIONS and name[:2] != b"._":
                            version = _SIGNATURE_VERSIONS.get(extension, 0)
                            signatures[entry.path] = compute_signature(entry.stat()) ^ version
                    elif not _SYSTEM_DIRECTORY_PATTERN.fullmatch(name):
                        if entry.is_symlink():
                            links.append(entry.path)
                        elif entry.is_dir():
                            directories.append(entry.path)
                except FileNotFoundError:
                    continue  # The entry was deleted during the listing.
        self._pending_links += sorted(links)
        return directories

    def _mark_visited(self, stat_result: os.stat_result) -> bool:
        """Return whether this is the first visit. Some file systems report every inode as 0."""
        inode = (stat_result.st_dev, stat_result.st_ino)
        is_first_visit = inode not in self._visited_inodes or not stat_result.st_ino
        self._visited_inodes.add(inode)
        return is_first_visit

    def _add_file_link(self, link: bytes) -> None:
        if get_extension(link) not in SCANNED_EXTENSIONS or not os.path.isfile(link):
            return
        target = os.path.realpath(link)
        try:
            parent = os.stat(os.path.dirname(target))
            parent_inode = (parent.st_dev, parent.st_ino)
            is_listed = (
                get_extension(target) in SCANNED_EXTENSIONS and parent_inode in self._visited_inodes
            )
            if not is_listed and target not in self._link_targets:
                self._link_targets.add(target)
                version = _SIGNATURE_VERSIONS.get(get_extension(link), 0)
                self.signatures[link] = compute_signature(os.stat(link)) ^ version
        except OSError as error:
            self.problems[link] = error.strerror or str(error)
