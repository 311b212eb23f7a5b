"""The daily and saved mixes: computed once a day, cached, and published to other players.

The cache is derived from the history, so it is kept where erasing plays deletes it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from engine.atomic_write import create_directory, write_atomically
from engine.errors import BadInputError
from engine.library.repository import TrackRepository
from engine.paths import DataPaths
from engine.playlists.publishing import DirectoryDestination, PlaylistPublisher
from engine.playlists.types import PlaylistDestination
from engine.recommend.saved_mix_repository import MixDefinition, SavedMixRepository
from engine.recommend.settings import ExclusionSettings
from engine.recommend.types import Mix, MixKind, MixRequest, Recommendation
from engine.settings import Settings
from engine.store.database import Store
from engine.store.types import Topic

if TYPE_CHECKING:
    from engine.recommend.mix_service import MixService

MAX_NAME_LENGTH = 200
# A scan or an import of this size renews the mixes before the day ends.
RENEWAL_FRACTION = 0.1
MIN_RENEWAL_PLAYS = 200


class _CachedMix(msgspec.Struct, frozen=True):
    name: str
    kind: MixKind
    entries: list[tuple[int, float, str]]  # the track id, the score and the reason
    message: str
    request: MixRequest

    @classmethod
    def from_mix(cls, mix: Mix) -> _CachedMix:
        entries = [(item.track.id, item.score, item.reason) for item in mix.recommendations]
        return cls(mix.name, mix.kind, entries, mix.message, mix.request)


class _Cache(msgspec.Struct, frozen=True):
    history_key: str = ""
    day: date | None = None
    input_counts: tuple[int, int] = (0, 0)
    daily: tuple[_CachedMix, ...] = ()
    saved: tuple[tuple[MixDefinition, _CachedMix], ...] = ()
    filter_key: str = ""
    hidden_ids: frozenset[int] = frozenset()  # banned or unavailable since they were selected


class SavedMixService:
    """`get_mix_service` is called only to compute a mix, because importing numpy is slow."""

    def __init__(
        self,
        store: Store,
        paths: DataPaths,
        get_mix_service: Callable[[], MixService],
        list_music_directories: Callable[[], list[Path]],
    ) -> None:
        self._store = store
        self._paths = paths
        self._cache_path = paths.learned_directory / "mixes.json"
        self._get_mix_service = get_mix_service
        self._list_music_directories = list_music_directories
        self._repository = SavedMixRepository(store)
        self._publisher = PlaylistPublisher(store)

    def list_mixes(self, at: float) -> list[Mix]:
        """Return the daily mixes of the local day of `at`, and then the saved ones."""
        with self._lock_mixes():
            cache = self._read_cache()
            current = self._refresh_cache(cache, at)
            if current != cache:
                self._write_cache(current)
        return self._load_mixes(current)

    def list_stored_mixes(self) -> list[Mix]:
        """Return the mixes as they were last computed, which may have been on an earlier day."""
        return self._load_mixes(self._read_cache())

    def get_track_ids_by_name(self, at: float) -> dict[str, list[int]]:
        return {mix.name: mix.track_ids for mix in self.list_mixes(at) if mix.recommendations}

    def get_revision_key(self, at: float) -> object:
        """Return a value that changes each day, and whenever a mix may have changed."""
        revision = self._store.get_revisions()[Topic.MIXES]
        return date.fromtimestamp(at), revision, self._get_history_key(), self._get_filter_key()

    def has_mix(self, name: str) -> bool:
        return self._repository.find_definition(name) is not None

    def save_mix(
        self,
        name: str,
        request: MixRequest,
        count: int | None,
        *,
        at: float,
        seconds: float | None = None,
        replace: bool = False,
    ) -> Mix:
        """Store `request` under `name`, and return today's tracks. A request may match none yet."""
        name = name.strip()
        if not 0 < len(name) <= MAX_NAME_LENGTH or not name.replace("\u200d", "").isprintable():
            raise BadInputError(
                f"A mix needs a name of 1 to {MAX_NAME_LENGTH} printable characters"
            )
        definition = MixDefinition(name, request, count, seconds)
        mix = self._create_saved_mix(definition, at)
        with self._lock_mixes():
            self._repository.save_definition(definition, replace)
            cache = self._read_cache()
            if cache.day == date.fromtimestamp(at):
                saved = (*cache.saved, (definition, _CachedMix.from_mix(mix)))
                self._write_cache(msgspec.structs.replace(cache, saved=saved))
        return mix

    def delete_mix(self, name: str) -> None:
        self._repository.delete_definition(name)

    def export_mixes(self, output_directory: Path, at: float) -> list[str]:
        """Write each mix as an M3U8 file, and return any warnings.

        Inside a music directory the paths are relative, so that they hold in a copy of it.
        """
        output_directory = Path(os.path.abspath(output_directory))
        relative = any(map(output_directory.is_relative_to, self._list_music_directories()))
        return self.publish_mixes(DirectoryDestination(self._store, output_directory, relative), at)

    def publish_mixes(self, destination: PlaylistDestination, at: float) -> list[str]:
        """Bring `destination` up to date, and return any warnings."""
        playlists = self.get_track_ids_by_name(at)
        with self._lock_mixes("publishing"):
            return self._publisher.publish_playlists(destination, playlists)

    def is_published(self, destination_key: str, name: str, content: bytes) -> bool:
        return self._publisher.is_published(destination_key, name, content)

    @contextmanager
    def _lock_mixes(self, lock_name: str = "mixes") -> Iterator[None]:
        with FileLock(self._paths.data_directory / f"{lock_name}.lock"):
            yield

    def _refresh_cache(self, cache: _Cache, at: float) -> _Cache:
        day = date.fromtimestamp(at)
        filter_key = self._get_filter_key()
        counts = self._repository.count_inputs()
        if cache.day != day or _has_grown(cache.input_counts, counts):
            daily = map(_CachedMix.from_mix, self._get_mix_service().create_daily_mixes(at))
            cache = _Cache(cache.history_key, day, counts, tuple(daily), (), filter_key)
        cached_mixes = dict(cache.saved)
        saved = tuple(
            (definition, cached_mixes.get(definition) or self._refresh_saved_mix(definition, at))
            for definition in self._repository.list_definitions()
        )
        if cache.filter_key == filter_key:
            return replace(cache, saved=saved)
        mixes = (*cache.daily, *(mix for _, mix in saved))
        track_ids = [entry[0] for mix in mixes for entry in mix.entries]
        allowed_ids = self._get_mix_service().list_recommendable_ids(track_ids, at)
        hidden_ids = frozenset(track_ids).difference(allowed_ids)
        return replace(cache, saved=saved, filter_key=filter_key, hidden_ids=hidden_ids)

    def _create_saved_mix(self, definition: MixDefinition, at: float) -> Mix:
        mix = self._get_mix_service().create_mix(
            definition.request, definition.count, at=at, seconds=definition.seconds
        )
        return replace(mix, name=definition.name, kind=MixKind.SAVED)

    def _refresh_saved_mix(self, definition: MixDefinition, at: float) -> _CachedMix:
        try:
            return _CachedMix.from_mix(self._create_saved_mix(definition, at))
        except BadInputError as error:  # One of its seeds has left the library.
            return _CachedMix(definition.name, MixKind.SAVED, [], f"{error}.", definition.request)

    def _load_mixes(self, cache: _Cache) -> list[Mix]:
        cached_mixes = dict(cache.saved)
        definitions = self._repository.list_definitions()
        saved = [cached_mixes[item] for item in definitions if item in cached_mixes]
        track_ids = {entry[0] for mix in (*cache.daily, *saved) for entry in mix.entries}
        tracks = TrackRepository(self._store).get_current_tracks(track_ids - cache.hidden_ids)
        # Destinations identify a mix by its name. A saved mix keeps the one that the user chose.
        names = {mix.name for mix in saved}
        mixes = []
        for mix in (*cache.daily, *saved):
            name = mix.name
            number = 1
            while mix.kind is not MixKind.SAVED and name in names:
                number += 1
                name = f"{mix.name} ({number})"
            names.add(name)
            recommendations = [
                Recommendation(tracks[track_id], score, reason)
                for track_id, score, reason in mix.entries
                if track_id in tracks
            ]
            message = mix.message
            if len(recommendations) < len(mix.entries):
                message = "Tracks that are now banned, excluded or unavailable are left out."
            mixes.append(Mix(name, mix.kind, recommendations, message, mix.request))
        return mixes

    def _read_cache(self) -> _Cache:
        history_key = self._get_history_key()
        try:
            cache = msgspec.json.decode(self._cache_path.read_bytes(), type=_Cache)
        except FileNotFoundError, msgspec.DecodeError:
            return _Cache(history_key)
        return cache if cache.history_key == history_key else _Cache(history_key)

    def _write_cache(self, cache: _Cache) -> None:
        create_directory(self._cache_path.parent, 0o700)
        with write_atomically(self._cache_path, 0o600) as file:
            file.write(msgspec.json.encode(cache))
        if cache.history_key != self._get_history_key():
            self._cache_path.unlink(missing_ok=True)  # another process has just erased plays
        self._store.increment_revisions(Topic.MIXES)

    def _get_history_key(self) -> str:
        return f"{self._store.get_identity()} {self._store.get_revisions()[Topic.FORGOTTEN]}"

    def _get_filter_key(self) -> str:
        revisions = self._store.get_revisions()
        exclusions = Settings(self._store).get_section(ExclusionSettings)
        return f"{revisions[Topic.LIBRARY]} {revisions[Topic.FEEDBACK]} {exclusions}"


def _has_grown(old_counts: tuple[int, int], counts: tuple[int, int]) -> bool:
    """Return whether the library or the history has changed enough to renew the mixes."""
    (old_tracks, old_plays), (tracks, plays) = old_counts, counts
    min_plays = max(RENEWAL_FRACTION * old_plays, MIN_RENEWAL_PLAYS)
    return abs(tracks - old_tracks) > RENEWAL_FRACTION * old_tracks or plays - old_plays > min_plays
