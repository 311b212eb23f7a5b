"""Stored playlists: those created in Segue, and mirrors of a file or another program's playlist."""

import json
import os
import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.library.matching.matcher import TrackMatcher
from engine.library.track_reference import TrackReference
from engine.parsing.normalization import normalize_text
from engine.parsing.uris import display_path, path_to_uri
from engine.playlists.identity import get_source_path, has_digest, has_same_entries, is_missing_file
from engine.playlists.playlist import LOCAL_USER, Playlist, PlaylistEntry, compute_digest
from engine.store.database import IN_JSON_ARRAY, Store
from engine.store.types import Topic

_FILE_SCHEMES = ("file:", "zip:")
_HAS_FILE_SOURCE = "(source GLOB 'file:*' OR source GLOB 'zip:*')"
_decode_reference = msgspec.json.Decoder(TrackReference).decode


class _SourceRow(msgspec.Struct, frozen=True):
    """A row of `playlist_sources` or `former_playlist_sources`."""

    source: str
    playlist_id: int
    name: str
    digest: bytes | None
    track_ids: str  # a JSON array


class PlaylistRepository:
    """Entries are track ids or references. A reference is stored until it matches a track."""

    def __init__(self, store: Store) -> None:
        self._store = store

    # Queries

    def list_playlists(self) -> list[Playlist]:
        playlists = self._select_playlists("TRUE")
        return sorted(playlists, key=lambda playlist: normalize_text(playlist.name))

    def get_playlist(self, playlist_id: int) -> Playlist | None:
        return next(iter(self._select_playlists("id = ?", playlist_id)), None)

    def find_by_label(self, label: str) -> Playlist | None:
        """Return the playlist with exactly this label, or else one whose label normalizes to it."""
        normalized_label = normalize_text(label)
        with self._store.read_transaction():
            labels = self.get_labels()
            matching_ids = [
                playlist_id
                for playlist_id, candidate in labels.items()
                if normalize_text(candidate) == normalized_label
            ]
            if not matching_ids:
                return None
            best_id = min(matching_ids, key=lambda playlist_id: labels[playlist_id] != label)
            return self.get_playlist(best_id)

    def get_labels(self) -> dict[int, str]:
        """Return a unique label by playlist id: "Mix" for the user's oldest, then "Mix (2)"."""
        with self._store.read_transaction() as db:
            query = "SELECT id, name FROM playlists ORDER BY owner IS NOT ?, id"
            labels: dict[int, str] = dict(db.execute(query, (LOCAL_USER,)))
        names = set(labels.values())
        name_counts = Counter[str]()
        for playlist_id, name in labels.items():
            name_counts[name] += 1
            if name_counts[name] > 1:
                while f"{name} ({name_counts[name]})" in names:
                    name_counts[name] += 1
                labels[playlist_id] = f"{name} ({name_counts[name]})"
        return labels

    def list_file_sources(self) -> list[str]:
        """Return the `file:` sources of all mirrored playlists."""
        with self._store.read_transaction() as db:
            query = "SELECT source FROM playlists WHERE source > 'file:' AND source < 'file;'"
            return [source for (source,) in db.execute(query)]

    def resolve_entries(self, entries: Sequence[PlaylistEntry]) -> list[PlaylistEntry]:
        """Return `entries` with each reference that matches replaced by its track ids."""
        references = [entry for entry in entries if isinstance(entry, TrackReference)]
        if not references:
            return list(entries)
        track_ids = TrackMatcher(self._store).expand_references(references)
        resolved_entries: list[PlaylistEntry] = []
        for entry in entries:
            resolved_entries += [entry] if isinstance(entry, int) else track_ids.get(entry, [entry])
        return resolved_entries

    def open_playlist(self, label_or_path: str) -> Playlist:
        """Return the stored playlist with this label, or else the playlist in this file.

        A playlist read from a file has the id of the file's mirror, or 0 if there is none.
        """
        if stored := self.find_by_label(label_or_path):
            return stored
        if not os.path.exists(label_or_path):
            raise BadInputError(f"There is no playlist or file named {display_path(label_or_path)}")
        mirrors = self._select_playlists("source = ?", path_to_uri(os.path.abspath(label_or_path)))
        playlist = self.read_playlist_file(Path(label_or_path))
        return replace(playlist, id=mirrors[0].id if mirrors else 0)

    def read_playlist_file(self, path: Path) -> Playlist:
        """Return the playlist in `path` with its entries resolved, without storing it."""
        from engine.playlists.formats import read_playlists

        playlist, *others = read_playlists(path)
        if others:
            raise BadInputError(
                f"{display_path(path)} holds several playlists: import it and name one"
            )
        return Playlist(playlist.name, self.resolve_entries(playlist.entries))

    def find_duplicate(
        self, source: str, playlist: Playlist, *, among_files: bool
    ) -> Playlist | None:
        """Return the stored playlist that `playlist`, read from the new file `source`, repeats.

        A duplicate has the same owner, name and entries. The result is None if `source` is already
        mirrored or is not a file. `among_files` selects the candidates: mirrors of other files if
        true, playlists created in Segue if false.
        """
        with self._store.read_transaction():
            if not source.startswith(_FILE_SCHEMES) or self._is_mirrored(source):
                return None
            source_condition = "source IS NULL"
            digest = None
            if among_files:
                source_condition = _HAS_FILE_SOURCE
                # The digest covers the name in the file, so it finds a mirror renamed in Segue.
                digest = compute_digest(playlist.name, playlist.owner, playlist.entries)
            condition = f"{source_condition} AND owner IS ? AND (name = ? OR digest = ?)"
            candidates = self._select_playlists(condition, playlist.owner, playlist.name, digest)
            entries = self.resolve_entries(playlist.entries) if candidates else []
        return next((each for each in candidates if has_same_entries(entries, each.entries)), None)

    # Editing

    def create_playlist(
        self, name: str, entries: Sequence[PlaylistEntry] = (), owner: str | None = LOCAL_USER
    ) -> int:
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            query = "INSERT INTO playlists (name, owner) VALUES (?, ?) RETURNING id"
            playlist_id: int = db.execute(query, (_validate_name(name), owner)).fetchone()[0]
            _save_entries(db, playlist_id, self.resolve_entries(entries))
        return playlist_id

    def rename_playlist(self, playlist_id: int, name: str) -> None:
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            _update_column(db, playlist_id, "name", _validate_name(name))

    def replace_entries(self, playlist_id: int, entries: Sequence[PlaylistEntry]) -> None:
        """Set the entries and mark the playlist as edited. A mirror's source is not modified."""
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            _update_column(db, playlist_id, "edited", True)
            _save_entries(db, playlist_id, self.resolve_entries(entries))

    def append_entries(self, playlist_id: int, entries: Sequence[PlaylistEntry]) -> None:
        with self._store.write_transaction():
            playlist = self.get_playlist(playlist_id)
            self.replace_entries(playlist_id, [*(playlist.entries if playlist else ()), *entries])

    def expand_track(self, track_id: int, part_ids: Sequence[int]) -> None:
        """Replace `track_id` in every playlist with `part_ids`, the tracks of its cue sheet."""
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            query = "SELECT DISTINCT playlist_id FROM playlist_entries WHERE track_id = ?"
            for (playlist_id,) in db.execute(query, (track_id,)).fetchall():
                entries: list[PlaylistEntry] = []
                for entry in _load_entries(db, playlist_id):
                    entries += part_ids if entry == track_id else [entry]
                _save_entries(db, playlist_id, entries)

    def delete_playlist(self, playlist_id: int) -> Playlist | None:
        """Delete a playlist, but not its file, and return it for `restore_playlist`."""
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            playlist = self.get_playlist(playlist_id)
            db.execute("DELETE FROM playlists WHERE id = ?", (playlist_id,))
            # The id is reserved for `restore_playlist`, so a source that is reread must not get it.
            db.execute("DELETE FROM former_playlist_sources WHERE playlist_id = ?", (playlist_id,))
        return playlist

    def restore_playlist(self, playlist: Playlist) -> None:
        """Reinsert a deleted playlist under its previous id."""
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            source = None if self._is_mirrored(playlist.source) else playlist.source
            query = "INSERT OR IGNORE INTO playlists (id, name, owner, source) VALUES (?, ?, ?, ?)"
            db.execute(query, (playlist.id, playlist.name, playlist.owner, source))
            self.replace_entries(playlist.id, playlist.entries)

    # Mirroring

    def mirror_playlist(
        self,
        source: str,
        name: str,
        entries: Sequence[PlaylistEntry],
        owner: str | None = LOCAL_USER,
        import_id: int | None = None,
        deleted_sources: Collection[str] = (),
    ) -> int:
        """Create or update the mirror of an external playlist, and return its id.

        If both the source and the mirror have changed, the user's version becomes a separate
        playlist. A source that has moved or reappeared keeps its id; it may have moved from one of
        `deleted_sources`.
        """
        digest = compute_digest(name, owner, entries)
        with self._store.write_transaction() as db:
            previous_id = None
            if not self._is_mirrored(source):
                external = Playlist(name, list(entries), owner=owner, source=source)
                previous_id = self._reattach_source(source, external, import_id, deleted_sources)
            query = "SELECT id, digest, edited FROM playlists WHERE source = ?"
            row = db.execute(query, (source,)).fetchone()
            stored_id, stored_digest, is_edited = row or (0, None, False)
            if digest == stored_digest:
                return stored_id
            self._store.increment_revisions(Topic.PLAYLISTS)
            resolved_entries = self.resolve_entries(entries)
            edited = self.get_playlist(stored_id) if is_edited else None
            if edited and edited.entries != resolved_entries:
                copy_name = f"{edited.name} (edited)"
                copy_id = self.create_playlist(copy_name, edited.entries, edited.owner)
                self._copy_feedback(stored_id, copy_id)
            playlist_id: int = db.execute(
                """INSERT INTO playlists (source, name, owner, import_id, digest)
                VALUES (?, ?, ?, ?, ?) ON CONFLICT (source) DO UPDATE SET edited = 0,
                name = excluded.name, owner = excluded.owner, digest = excluded.digest
                RETURNING id""",
                (source, name, owner, import_id, digest),
            ).fetchone()[0]
            _save_entries(db, playlist_id, resolved_entries)
            if previous_id and previous_id != playlist_id:
                self._copy_feedback(previous_id, playlist_id)
        return playlist_id

    def stop_mirroring(self, source: str) -> None:
        """Delete the mirror of `source`, or only detach it if the user has edited it."""
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            db.execute("DELETE FROM playlists WHERE source = ? AND NOT edited", (source,))
            db.execute("UPDATE playlists SET source = NULL WHERE source = ?", (source,))

    def change_source(self, old_source: str, new_source: str) -> None:
        """Point the mirror of `old_source` at `new_source`, unless that is already mirrored."""
        with self._store.write_transaction(Topic.PLAYLISTS) as db:
            query = "UPDATE OR IGNORE playlists SET source = ? WHERE source = ?"
            if db.execute(query, (new_source, old_source)).rowcount:
                # Undoing an import finds its playlists by source.
                query = "UPDATE OR IGNORE imported_playlists SET source = ? WHERE source = ?"
                db.execute(query, (new_source, old_source))

    def copy_feedback_to_duplicates(self, source: str) -> None:
        """Copy the feedback of `source` to later playlist files with the same tracks."""
        query = """SELECT original.playlist_id, duplicate.playlist_id
            FROM playlist_sources AS original CROSS JOIN playlist_sources AS duplicate
            WHERE original.source = ? AND original.playlist_id IN (SELECT playlist_id FROM feedback)
            AND duplicate.playlist_id > original.playlist_id AND duplicate.source LIKE 'file:%'
            AND duplicate.track_ids = original.track_ids AND original.track_ids != '[]'"""
        with self._store.write_transaction() as db:
            for from_id, to_id in db.execute(query, (source,)).fetchall():
                self._copy_feedback(from_id, to_id)

    def _reattach_source(
        self,
        source: str,
        external: Playlist,
        import_id: int | None,
        deleted_sources: Collection[str],
    ) -> int | None:
        """Return the previous id of `external`, and assign `source` to that id if it is free."""
        with self._store.write_transaction() as db:
            previous_id = self._find_previous_id(db, external, deleted_sources)
            if previous_id is None:
                return None
            self._store.increment_revisions(Topic.PLAYLISTS)
            query = "DELETE FROM former_playlist_sources WHERE source = ?"
            has_reappeared = db.execute(query, (source,)).rowcount
            query = "SELECT source, digest FROM playlists WHERE id = ?"
            if not (row := db.execute(query, (previous_id,)).fetchone()):
                query = """INSERT INTO playlists (id, name, owner, source, import_id)
                    VALUES (?, ?, ?, ?, ?)"""
                db.execute(query, (previous_id, external.name, external.owner, source, import_id))
                return previous_id
            old_source, old_digest = row
            if old_source is None:
                db.execute("UPDATE playlists SET source = ? WHERE id = ?", (source, previous_id))
            elif has_reappeared and not is_missing_file(old_source):
                return previous_id  # The id now belongs to another copy of the file.
            else:
                self.change_source(old_source, source)
            # A new file name is not a change of content, so edits made in Segue are kept.
            digest = compute_digest(external.name, external.owner, external.entries)
            query = "SELECT source FROM former_playlist_sources WHERE playlist_id = ?"
            former_sources = [each for (each,) in db.execute(query, (previous_id,))]
            if digest != old_digest and any(
                has_digest(external, old_digest, former_source) for former_source in former_sources
            ):
                query = "UPDATE playlists SET name = ?, digest = ? WHERE id = ? AND edited"
                db.execute(query, (external.name, digest, previous_id))
        return previous_id

    def _find_previous_id(
        self, db: sqlite3.Connection, external: Playlist, deleted_sources: Collection[str]
    ) -> int | None:
        """Return the id that `external`, whose source is not mirrored, had before.

        The match is by source or, among files that no longer exist, by content.
        """
        query = "SELECT playlist_id FROM former_playlist_sources WHERE source = ?"
        if row := db.execute(query, (external.source,)).fetchone():
            return int(row[0])
        if not (external.entries and get_source_path(external.source or "")):
            return None
        query = f"""SELECT * FROM playlist_sources WHERE source {IN_JSON_ARRAY}
            UNION ALL SELECT * FROM playlist_sources WHERE playlist_id IN (
                SELECT playlist_id FROM feedback UNION SELECT id FROM playlists WHERE edited)
            UNION ALL SELECT * FROM former_playlist_sources
            WHERE playlist_id NOT IN (SELECT playlist_id FROM playlist_sources)"""
        rows = db.execute(query, (json.dumps(list(deleted_sources)),))
        candidates = [_SourceRow(*row) for row in rows if is_missing_file(row[0])]
        if not candidates:
            return None
        candidates.sort(key=lambda candidate: candidate.name != external.name)
        resolved_entries = self.resolve_entries(external.entries)
        track_ids = sorted(entry for entry in resolved_entries if isinstance(entry, int))
        for candidate in candidates:
            if track_ids and sorted(json.loads(candidate.track_ids)) == track_ids:
                return candidate.playlist_id
        # The stored tracks differ from the file's after an edit in Segue or a merge of tracks.
        for candidate in candidates:
            if has_digest(external, candidate.digest, candidate.source):
                return candidate.playlist_id
        return None

    def _copy_feedback(self, from_id: int, to_id: int) -> None:
        """Copy to playlist `to_id` the feedback of playlist `from_id` that it lacks."""
        query = """INSERT INTO feedback (kind, track_id, given_at, playlist_id)
            SELECT kind, track_id, given_at, ?2 FROM feedback WHERE playlist_id = ?1
            AND (kind, track_id) NOT IN (SELECT kind, track_id FROM feedback WHERE playlist_id = ?2)
            ORDER BY id"""
        with self._store.write_transaction() as db:
            if db.execute(query, (from_id, to_id)).rowcount:
                self._store.increment_revisions(Topic.FEEDBACK)

    def _is_mirrored(self, source: str | None) -> bool:
        with self._store.read_transaction() as db:
            query = "SELECT 1 FROM playlists WHERE source = ?"
            return db.execute(query, (source,)).fetchone() is not None

    def _select_playlists(self, condition: str, *parameters: object) -> list[Playlist]:
        with self._store.read_transaction() as db:
            query = f"SELECT name, id, owner, source FROM playlists WHERE {condition}"
            return [
                Playlist(name, _load_entries(db, playlist_id), playlist_id, owner, source)
                for name, playlist_id, owner, source in db.execute(query, parameters).fetchall()
            ]


def _validate_name(name: str) -> str:
    """Return `name` stripped, or raise `BadInputError` if it is blank."""
    if not name.strip():
        raise BadInputError("A playlist needs a name")
    return name.strip()


def _update_column(db: sqlite3.Connection, playlist_id: int, column: str, value: object) -> None:
    query = f"UPDATE playlists SET {column} = ? WHERE id = ?"
    if not db.execute(query, (value, playlist_id)).rowcount:
        raise BadInputError("That playlist no longer exists")


def _load_entries(db: sqlite3.Connection, playlist_id: int) -> list[PlaylistEntry]:
    query = "SELECT track_id, mention FROM playlist_entries WHERE playlist_id = ? ORDER BY position"
    rows = db.execute(query, (playlist_id,))
    return [track_id or _decode_reference(reference) for track_id, reference in rows]


def _save_entries(
    db: sqlite3.Connection, playlist_id: int, entries: Sequence[PlaylistEntry]
) -> None:
    db.execute("DELETE FROM playlist_entries WHERE playlist_id = ?", (playlist_id,))
    db.execute(
        """INSERT INTO playlist_entries
        SELECT ?, key, iif(type = 'integer', coalesce(track_id, atom), NULL),
            iif(type = 'integer', NULL, value)
        FROM json_each(?) LEFT JOIN merged ON old_id = atom""",
        (playlist_id, msgspec.json.encode(entries).decode()),
    )
