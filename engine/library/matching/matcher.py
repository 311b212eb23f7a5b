"""Resolving track references: by exact path, then by path suffix, then by tags."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from engine.library.track_reference import TrackReference
from engine.parsing.uris import path_to_uri
from engine.store.database import Store

# Short text in these encodings can be misdetected as Windows-1252, so each is tried as a fallback.
_FALLBACK_ENCODINGS = ("utf-8", "cp1250", "cp1254")


class TrackMatcher:
    """Queries the database on every call, so it is cheap to create and never stale.

    Placeholders never match. Among equally good copies, a playable one is preferred.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def find_track_id(self, reference: TrackReference) -> int | None:
        return self.find_track_ids([reference]).get(reference)

    def find_track_ids(
        self, references: Iterable[TrackReference], *, by_tags: bool = True
    ) -> dict[TrackReference, int]:
        """Return the track id of each reference that matches, by path only unless `by_tags`."""
        unique_references = list(dict.fromkeys(references))
        matches = self._match_references(unique_references, by_tags)
        for encoding in _FALLBACK_ENCODINGS:
            originals = {
                redecoded: reference
                for reference in unique_references
                if reference not in matches
                and (redecoded := _redecode_reference(reference, encoding)) != reference
            }
            for redecoded, track_id in self._match_references([*originals], by_tags).items():
                matches[originals[redecoded]] = track_id
        return matches

    def expand_references(
        self, references: Sequence[TrackReference]
    ) -> dict[TrackReference, list[int]]:
        """Like `find_track_ids`, but a file that a cue sheet divides gives all of its tracks."""
        from engine.library.matching.by_path import match_divided_files

        matches = self.find_track_ids(references)
        with self._store.read_transaction() as db:
            divided_files = match_divided_files(db, references, matches)
        return {reference: [track_id] for reference, track_id in matches.items()} | divided_files

    def find_file_tracks(self, paths: Sequence[Path]) -> dict[Path, list[int]]:
        """Return the track of each library file in `paths`, or the tracks of its cue sheet."""
        from engine.library.matching.by_path import match_divided_files, match_exact_path

        paths_by_reference = {TrackReference(location=path_to_uri(path)): path for path in paths}
        references = list(paths_by_reference)
        with self._store.read_transaction() as db:
            matches = match_exact_path(db, references)
            track_ids = match_divided_files(db, references, matches)
        track_ids |= {reference: [track_id] for reference, track_id in matches.items()}
        return {paths_by_reference[reference]: ids for reference, ids in track_ids.items()}

    def _match_references(
        self, references: list[TrackReference], match_tags: bool
    ) -> dict[TrackReference, int]:
        # Imported on first use, to keep start-up fast.
        from engine.library.matching import by_path, by_tags

        matches: dict[TrackReference, int] = {}
        strategies = [by_path.match_exact_path, by_path.match_path_suffix]
        if match_tags:
            strategies += [by_tags.match_song_key, by_tags.match_credits, by_tags.match_path_tags]
        with self._store.read_transaction() as db:
            for strategy in strategies:
                if references and (new_matches := strategy(db, references)):
                    matches |= new_matches
                    references = [each for each in references if each not in new_matches]
        return matches


def _redecode_reference(reference: TrackReference, encoding: str) -> TrackReference:
    """Undo a decoding as Windows-1252, and decode as `encoding` if that is possible."""
    try:
        fields = {
            field: getattr(reference, field).encode("cp1252").decode(encoding)
            for field in ("artist", "title", "album", "location")
        }
    except UnicodeError:
        return reference
    return replace(reference, **fields)
