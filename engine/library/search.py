"""Searching, sorting and browsing the library.

Each query returns its result as one row of JSON, so that a thread searching a large library
rarely holds the GIL.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any
from urllib.parse import unquote_to_bytes

import msgspec

from engine.library.track import Origin
from engine.library.types import Grouping, LibraryGroup, SearchQuery, SortKey
from engine.parsing.normalization import normalize_text
from engine.parsing.uris import display_path
from engine.store.database import IN_JSON_ARRAY, Store

MAX_QUERY_WORDS = 32
RECENT_TRACK_COUNT = 1000
RECENT_PLAY_COUNT = 200

_YEARS_PATTERN = re.compile(r"([0-9]{3}0)s|([0-9]{4})(?:[-–]([0-9]{4}))?")
_MPD_ROOT = "mpd:"
_ARTIST_KEY = "(SELECT key FROM artists WHERE id = artist_id)"
_ALBUM_KEY = "(SELECT substr(key, instr(key, char(9)) + 1) FROM albums WHERE id = album_id)"
_SORT_EXPRESSIONS = {
    SortKey.TITLE: "folded",
    SortKey.ARTIST: _ARTIST_KEY,
    SortKey.ALBUM: _ALBUM_KEY,
    SortKey.DURATION: "duration",
    SortKey.GENRE: "(SELECT key FROM genres WHERE id = genre_id)",
    SortKey.YEAR: "year",
    # Track ids increase and are never reused. A track without an album is its own partition.
    SortKey.ADDED: "-max(id) OVER (PARTITION BY iif(album_id, album_id, -id))",
    SortKey.PATH: "(SELECT key FROM directories WHERE id = directory_id)",
}
_ALBUM_ORDER = "album_id, ifnull(disc, 1), number, uri"
_GROUP_QUERIES = {
    Grouping.ALBUM: """
        SELECT json_array('album', album_id, min(album), CASE
            WHEN max(album_artist) != '' THEN max(album_artist)
            WHEN min(artist_id) = max(artist_id) THEN min(artist) ELSE '' END,
            max(year), count(*), min(id)) AS value
        FROM tracks WHERE album_id AND {} GROUP BY album_id ORDER BY {}""",
    # min(artist) selects the credit without featured artists, which is a prefix of the others.
    Grouping.ARTIST: """
        SELECT json_array('artist', artist_id, min(artist), '', NULL, count(*), min(id)) AS value
        FROM tracks WHERE artist_id AND {} GROUP BY artist_id ORDER BY {}""",
    Grouping.DECADE: """
        SELECT json_array('decade', year / 10 * 10, (year / 10 * 10) || 's', '', NULL, count(*),
            min(id)) AS value
        FROM tracks WHERE year > 0 AND {} GROUP BY year / 10 ORDER BY {}""",
}
_GROUP_ORDERS = {Grouping.ALBUM: _ALBUM_KEY, Grouping.ARTIST: _ARTIST_KEY, Grouping.DECADE: "year"}
# The order of the groups inside another group, where it is not that of `_GROUP_ORDERS`.
_NESTED_GROUP_ORDERS = {
    Grouping.ARTIST: f"max(year) NULLS LAST, {_ALBUM_KEY}",
    Grouping.RECENT: "max(id) DESC",
}
_GROUP_ID_COLUMNS = {Grouping.ALBUM: "album_id", Grouping.ARTIST: "artist_id"}

type _DirectoryRow = tuple[str, int, int]  # URI, track count, first track id


class LibrarySearch:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find_track_ids(self, query: SearchQuery) -> list[int]:
        """Return the ids of the matching tracks in sort order, with missing sort values last."""
        return self._select_column("id", query)

    def find_ranked_track_ids(
        self, query: SearchQuery, rank_songs: Callable[[list[int]], list[int]]
    ) -> list[int]:
        """Return the ids of the matching tracks, ordered by `rank_songs`.

        `rank_songs` takes their song ids and returns indices into that list.
        """
        with self._store.read_transaction():
            track_ids = self._select_column("id", query)
            song_ids = self._select_column("song_id", query)
        return [track_ids[index] for index in rank_songs(song_ids)]

    def find_groups(self, grouping: Grouping, query: SearchQuery) -> list[LibraryGroup]:
        """Return the albums, artists or decades of the tracks that match `query`.

        They are sorted by name, but an artist's by year, and recently added ones newest first.
        """
        order = _GROUP_ORDERS[grouping]
        if query.within:
            order = _NESTED_GROUP_ORDERS.get(query.within.grouping, order)
        return self._select_groups(grouping, *_build_condition(query), order)

    def find_track_groups(self, grouping: Grouping, track_ids: Sequence[int]) -> list[LibraryGroup]:
        """Return the distinct albums or artists of `track_ids`, in order of first occurrence."""
        column = _GROUP_ID_COLUMNS[grouping]
        statement = f"""SELECT {column} AS value FROM json_each(?) AS ids
            JOIN tracks ON tracks.id = ids.value ORDER BY ids.key"""
        id_array = self._select_json_array(statement, [_encode_ids(track_ids)])
        condition, parameters = _build_condition(SearchQuery())
        groups = self._select_groups(
            grouping, f"{condition} AND {column} {IN_JSON_ARRAY}", [*parameters, id_array], column
        )
        groups_by_id = {group.id: group for group in groups}
        group_ids = dict.fromkeys(msgspec.json.decode(id_array, type=list[int]))
        return [groups_by_id[group_id] for group_id in group_ids if group_id in groups_by_id]

    def find_played_albums(self, until: float) -> list[LibraryGroup]:
        """Return the albums of the last plays that started by `until`, most recent first.

        Unlike the history's own queries, this does not import numpy, which would delay Home.
        """
        statement = """SELECT track_id AS value FROM plays
            WHERE started_at <= ? ORDER BY started_at DESC LIMIT ?"""
        array = self._select_json_array(statement, (until, RECENT_PLAY_COUNT))
        return self.find_track_groups(Grouping.ALBUM, msgspec.json.decode(array, type=list[int]))

    def find_directories(self, query: SearchQuery) -> list[LibraryGroup]:
        """Return the subdirectories of `query.within` that have matching tracks, sorted by name.

        Without `query.within`, return the top of the library: the children of the directory
        that contains all files, preceded by that directory if it has tracks of its own.
        """
        rows = self._select_directory_rows(query)
        if query.within:
            return _group_by_child(rows, f"{query.within.uri}/")
        all_rows = self._select_directory_rows(SearchQuery()) if query.text else rows
        root = _find_common_directory([row for row in all_rows if row[0].startswith("file:")])
        groups = [*_group_by_child(rows, f"{root}/"), *_group_by_child(rows, _MPD_ROOT)]
        if any(uri == root for uri, _, _ in rows):
            file_rows = [row for row in rows if row[0].startswith("file:")]
            groups.insert(0, _create_directory_group(root.rpartition("/")[2], file_rows))
        return groups

    def has_tracks(self) -> bool:
        condition, parameters = _build_condition(SearchQuery())
        statement = f"SELECT 1 AS value FROM tracks WHERE {condition} LIMIT 1"
        return self._select_json_array(statement, parameters) != "[]"

    def get_total_duration(self, track_ids: Sequence[int]) -> float:
        """Return the sum of the durations of `track_ids`, in seconds."""
        with self._store.read_transaction() as db:
            query = "SELECT total(duration) FROM json_each(?) JOIN tracks ON tracks.id = value"
            return float(db.execute(query, (_encode_ids(track_ids),)).fetchone()[0])

    def _select_groups(
        self, grouping: Grouping, condition: str, parameters: Sequence[Any], order: str
    ) -> list[LibraryGroup]:
        statement = _GROUP_QUERIES[grouping].format(condition, order)
        array = self._select_json_array(statement, parameters)
        return msgspec.json.decode(array, type=list[LibraryGroup])

    def _select_directory_rows(self, query: SearchQuery) -> list[_DirectoryRow]:
        condition, parameters = _build_condition(query)
        statement = f"""
            SELECT json_array({_SORT_EXPRESSIONS[SortKey.PATH]}, count(*), min(id)) AS value
            FROM tracks WHERE directory_id AND {condition} GROUP BY directory_id"""
        array = self._select_json_array(statement, parameters)
        return msgspec.json.decode(array, type=list[tuple[str, int, int]])

    def _select_column(self, column: str, query: SearchQuery) -> list[int]:
        condition, parameters = _build_condition(query)
        direction = "DESC" if query.descending else "ASC"
        statement = f"""SELECT {column} AS value FROM tracks WHERE {condition}
            ORDER BY {_SORT_EXPRESSIONS[query.sort]} {direction} NULLS LAST, {_ALBUM_ORDER}"""
        return msgspec.json.decode(self._select_json_array(statement, parameters), type=list[int])

    def _select_json_array(self, statement: str, parameters: Sequence[Any]) -> str:
        """Return the `value` column as a JSON array. `group_concat` keeps the subquery's order."""
        with self._store.read_transaction() as db:
            query = f"SELECT group_concat(value) FROM ({statement})"
            values = db.execute(query, parameters).fetchone()[0]
        return f"[{values or ''}]"


def _build_condition(query: SearchQuery) -> tuple[str, list[Any]]:
    """Return the SQL condition for `query`, and its parameters."""
    words = normalize_text(query.text.encode(errors="replace").decode()).split()[:MAX_QUERY_WORDS]
    conditions = ["origin != ?"]
    parameters: list[Any] = [Origin.PLACEHOLDER.value]
    for word in words:
        years = _parse_years(word) if query.matches_years else ()
        conditions.append(
            "(instr(folded, ?) OR year BETWEEN ? AND ?)" if years else "instr(folded, ?)"
        )
        parameters += [word, *years]
    if query.within:
        condition, *group_parameters = _build_membership_condition(query.within)
        conditions.append(condition)
        parameters += group_parameters
    if query.track_ids is not None:
        conditions.append(f"id {IN_JSON_ARRAY}")
        parameters.append(_encode_ids(query.track_ids))
    return " AND ".join(conditions), parameters


def _build_membership_condition(group: LibraryGroup) -> tuple[str, *tuple[object, ...]]:
    """Return the SQL condition for the tracks of `group`, followed by its parameters."""
    match group.grouping:
        case Grouping.ALBUM:
            return "album_id = ?", group.id
        case Grouping.ARTIST:
            return "? IN (artist_id, album_artist_id)", group.id
        case Grouping.DECADE:
            return "year BETWEEN ? AND ?", group.id, group.id + 9
        case Grouping.DIRECTORY:  # "0" is the character after "/"
            return "uri > ? AND uri < ?", f"{group.uri}/", f"{group.uri}0"
        case Grouping.RECENT:
            subquery = "SELECT id FROM tracks WHERE origin != ? ORDER BY id DESC LIMIT ?"
            return f"id IN ({subquery})", Origin.PLACEHOLDER.value, RECENT_TRACK_COUNT
        case Grouping.GENRE:
            raise ValueError("query.within cannot be a genre: pass its tracks as query.track_ids")


def _parse_years(word: str) -> tuple[int, ...]:
    """Return the first and last year that `word` denotes, or () if it denotes none."""
    if not (match := _YEARS_PATTERN.fullmatch(word)):
        return ()
    decade, first_year, last_year = match.groups()
    if decade:
        return int(decade), int(decade) + 9
    return int(first_year), int(last_year or first_year)


def _encode_ids(track_ids: Sequence[int]) -> str:
    return msgspec.json.encode(track_ids).decode()


def _find_common_directory(rows: Sequence[_DirectoryRow]) -> str:
    """Return the deepest directory that contains all `rows`, or "" if there are none."""
    # The paths between the two extremes share whatever prefix these share.
    paths = [f"{uri}/" for uri, _, _ in rows] or ["/"]
    pairs = zip(min(paths).split("/")[:-1], max(paths).split("/")[:-1], strict=False)
    return "/".join(first for first, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _group_by_child(rows: Sequence[_DirectoryRow], prefix: str) -> list[LibraryGroup]:
    """Return one group for each path component that follows `prefix` in `rows`."""
    rows_by_child = defaultdict(list)
    for row in rows:
        if row[0].startswith(prefix):
            rows_by_child[row[0].removeprefix(prefix).partition("/")[0]].append(row)
    groups = [_create_directory_group(*item) for item in rows_by_child.items()]
    return sorted(groups, key=lambda group: normalize_text(group.name))


def _create_directory_group(quoted_name: str, rows: Sequence[_DirectoryRow]) -> LibraryGroup:
    """The group's URI skips any directories that contain nothing but one subdirectory."""
    return LibraryGroup(
        Grouping.DIRECTORY,
        0,
        display_path(unquote_to_bytes(quoted_name)) or "/",
        track_count=sum(track_count for _, track_count, _ in rows),
        first_track_id=min(track_id for _, _, track_id in rows),
        uri=_find_common_directory(rows),
    )
