"""Maps a host's URIs to tracks and back. Hosts differ in how they percent-encode file paths."""

from collections.abc import Iterable, Mapping, Sequence

from engine.engine import Engine
from engine.library.track import Origin, Tags
from engine.parsing.uris import add_time_range, path_to_uri, split_time_range, uri_to_path
from engine.store.types import Topic


class HostUriResolver:
    """A URI is stored verbatim, unless its file is already stored under the canonical URI."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._tracks = engine.tracks
        # Cached, because the batches of a long history repeat the same URIs.
        self._cached_ids: dict[str, int] = {}
        self._cached_revision = 0  # the library revision for which `_cached_ids` is valid
        self._host_uris: dict[str, str] = {}  # by canonical URI

    def get_host_uri(self, uri: str) -> str:
        return self._host_uris.get(uri, uri)

    def save_tracks(self, tags_by_uri: Mapping[str, Tags]) -> int:
        """Add or update the host's tracks, and return their count."""
        canonical_uris = self._find_canonical_uris(tags_by_uri)
        ids_by_uri = self._tracks.save_tracks(
            {canonical_uris.get(uri, uri): tags for uri, tags in tags_by_uri.items()}, Origin.HOST
        )
        # A file that the host added before Segue scanned it is stored under both URIs.
        duplicate_ids = self._tracks.get_ids_by_uri(canonical_uris)
        self._tracks.merge_tracks(
            {track_id: ids_by_uri[canonical_uris[uri]] for uri, track_id in duplicate_ids.items()}
        )
        return len(ids_by_uri)

    def get_ids_by_uri(self, uris: Iterable[str]) -> dict[str, int]:
        """Unknown URIs are omitted from the result."""
        if not (unique_uris := dict.fromkeys(uris)):
            return {}
        if (revision := self._engine.get_revisions()[Topic.LIBRARY]) != self._cached_revision:
            self._cached_ids = {}
            self._cached_revision = revision
        cached_ids = {
            uri: track_id for uri in unique_uris if (track_id := self._cached_ids.get(uri))
        }
        uncached_uris = [uri for uri in unique_uris if uri not in cached_ids]
        fetched_ids = self._tracks.get_ids_by_uri(uncached_uris)
        canonical_uris = self._find_canonical_uris(
            uri for uri in uncached_uris if uri not in fetched_ids
        )
        if canonical_uris:
            canonical_ids = self._tracks.get_ids_by_uri(canonical_uris.values())
            fetched_ids |= {
                uri: canonical_ids[canonical]
                for uri, canonical in canonical_uris.items()
                if canonical in canonical_ids
            }
        self._cached_ids |= fetched_ids
        return cached_ids | fetched_ids

    def get_known_ids(self, uris: Sequence[str]) -> list[int]:
        """Return the track ids of `uris` in order, omitting unknown URIs."""
        ids_by_uri = self.get_ids_by_uri(uris)
        return [ids_by_uri[uri] for uri in uris if uri in ids_by_uri]

    def get_or_create_ids(self, uris: Iterable[str]) -> tuple[dict[str, int], int]:
        """Return `(ids_by_uri, unknown_count)`. Each unknown URI gets a placeholder track."""
        unique_uris = dict.fromkeys(uris)
        ids_by_uri = self.get_ids_by_uri(unique_uris)
        placeholders = {uri: Tags(uri) for uri in unique_uris if uri not in ids_by_uri}
        if placeholders:
            ids_by_uri |= self._tracks.save_tracks(placeholders, Origin.PLACEHOLDER)
        return ids_by_uri, len(placeholders)

    def _find_canonical_uris(self, uris: Iterable[str]) -> dict[str, str]:
        """Map each file URI to its canonical form, if that differs and is in the database."""
        candidates = {}
        for uri in uris:
            path = uri_to_path(uri)
            if path and path.is_absolute():
                canonical = add_time_range(path_to_uri(path), split_time_range(uri)[1])
                if canonical != uri:
                    candidates[uri] = canonical
        stored_ids = self._tracks.get_ids_by_uri(candidates.values()) if candidates else {}
        canonical_uris = {
            uri: canonical for uri, canonical in candidates.items() if canonical in stored_ids
        }
        self._host_uris |= {canonical: uri for uri, canonical in canonical_uris.items()}
        return canonical_uris
