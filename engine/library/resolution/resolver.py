"""Refining the ids that a track's own tags gave it, with the evidence of the whole library.

Each stage reads a snapshot and computes without the write lock, then writes only the differences.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from engine.library.credits import parse_credit, select_artists
from engine.library.identity import compute_version_key
from engine.library.resolution import queries
from engine.library.resolution.albums import AlbumTrack, cluster_albums
from engine.library.resolution.queries import ArtistTrack
from engine.library.resolution.songs import SongTrack, cluster_songs, has_distinct_pieces
from engine.store.database import Store
from engine.store.types import Topic

type KeysByTrack = dict[int, tuple[str, ...]]


def resolve_identities(store: Store, since_revision: int) -> None:
    """Resolve the tracks saved at or after `since_revision`, and the tracks that they affect."""
    for resolve_stage in (_resolve_namesakes, _resolve_credits, _resolve_albums, _resolve_songs):
        resolve_stage(store, since_revision)


def _resolve_namesakes(store: Store, since_revision: int) -> None:
    with store.read_transaction() as db:
        read_revision = store.get_revisions()[Topic.LIBRARY]
        names = queries.find_changed_names(db, since_revision)
        mbids_by_name = queries.get_mbids_by_name(db, names)
        names = queries.find_split_names(db, names)
        names.update(name for name, mbids in mbids_by_name.items() if len(mbids) > 1)
        if not names:
            return
        tracks = queries.get_tracks_by_names(db, names)
        mentioned_mbids = queries.get_mentioned_mbids(db, names)
    nearby_mbids: dict[tuple[str, Hashable], set[str]] = defaultdict(set)
    for track in tracks:
        for name in map(_get_name, (track.artist_key, track.album_artist_key)):
            if mbid := mentioned_mbids.get((track.id, name)):
                for scope in _list_scopes(track):
                    nearby_mbids[name, scope].add(mbid)

    def resolve_key(track: ArtistTrack, key: str) -> str:
        if (name := _get_name(key)) not in names:
            return key
        nearby = (nearby_mbids[name, scope] for scope in _list_scopes(track))
        inferred_mbid = next((min(mbids) for mbids in nearby if len(mbids) == 1), "")
        mbid = mentioned_mbids.get((track.id, name), inferred_mbid)
        return _compute_namesake_key(name, mbid, mbids_by_name)

    changes: KeysByTrack = {}
    for track in tracks:
        old_keys = (track.artist_key, track.album_artist_key)
        if (keys := tuple(resolve_key(track, key) for key in old_keys)) != old_keys:
            changes[track.id] = keys
    _save_keys(store, ("artist_id", "album_artist_id"), changes, read_revision)


def _resolve_credits(store: Store, since_revision: int) -> None:
    with store.read_transaction() as db:
        changed_names = queries.find_changed_names(db, since_revision)
        tracks = queries.get_compound_tracks(db, changed_names, since_revision)
        credits = [parse_credit(track.artist, track.title, track.artist_mbids) for track in tracks]
        names = {key for credit in credits for key in credit.iterate_possible_keys()}
        mbids_by_name = queries.get_mbids_by_name(db, names)
        lead_albums = queries.find_lead_albums(db, names)
        old_credits = queries.get_credits(db, (track.id for track in tracks))
    lead_names = {name for name, _ in lead_albums}
    names_by_album = defaultdict(set)
    for name, album_id in lead_albums:
        if album_id:
            names_by_album[album_id].add(name)
    changes = []
    for track, credit in zip(tracks, credits, strict=True):
        album_artist = _get_name(track.album_artist_key)
        album_names = {album_artist} if album_artist else names_by_album[track.base_album_id]
        # A guest who is the album artist is the same artist, even if the name has namesakes.
        keys = {
            track.album_artist_key
            if name == album_artist
            else _compute_namesake_key(name, credit.mbids.get(name, ""), mbids_by_name)
            for name in select_artists(credit, album_names, lead_names)
            if name != _get_name(track.artist_key)
        }
        if keys != old_credits.get(track.id, set()):
            changes.append((track.id, keys))
    for batch in store.iterate_batches(changes):
        with store.write_transaction(Topic.LIBRARY) as db:
            queries.set_credits(db, batch)


def _resolve_albums(store: Store, since_revision: int) -> None:
    with store.read_transaction() as db:
        read_revision = store.get_revisions()[Topic.LIBRARY]
        tracks = queries.get_ambiguous_albums(db, since_revision)
    tracks_by_base_key = defaultdict(list)
    for track in tracks:
        tracks_by_base_key[track.base_key].append(track)
    changes: KeysByTrack = {}
    for base_key, group in tracks_by_base_key.items():
        albums = cluster_albums(group)
        name_key = base_key.partition("\t")[2]
        for album, key in zip(albums, _reuse_keys(albums), strict=True):
            key = key or f"#{album[0].id}.{read_revision}\t{name_key}"
            changes |= {track.id: (key,) for track in album if track.key != key}
    _save_keys(store, ("album_id",), changes, read_revision)


def _resolve_songs(store: Store, since_revision: int) -> None:
    with store.read_transaction() as db:
        read_revision = store.get_revisions()[Topic.LIBRARY]
        tracks = queries.get_ambiguous_songs(db, since_revision)
    changes: KeysByTrack = {}
    for group in _group_linked_tracks(tracks):
        songs = cluster_songs(group)
        are_distinct_pieces = len(songs) > 1 and has_distinct_pieces(songs)
        for song, key in zip(songs, _reuse_keys([song.tracks for song in songs]), strict=True):
            first = song.first_track
            key = key or f"{first.base_key}\t#{first.id}.{read_revision}"
            version_key = compute_version_key(
                first.base_key, first.artist, first.title, first.album
            )
            if are_distinct_pieces and key != first.base_key and version_key == first.base_key:
                version_key = key
            elif "\t" in first.artist_key:
                version_key += f"\t{first.artist_key}"
            for track in song.tracks:
                if (track.key, track.version_key) != (key, version_key):
                    changes[track.id] = (key, version_key)
    _save_keys(store, ("song_id", "version_id"), changes, read_revision)


def _save_keys(
    store: Store, columns: Sequence[str], changes: KeysByTrack, read_revision: int
) -> None:
    for batch in store.iterate_batches(changes.items()):
        with store.write_transaction(Topic.LIBRARY) as db:
            queries.set_keys(
                db, columns, batch, read_revision, store.get_revisions()[Topic.LIBRARY]
            )
            if queries.has_plays(db, (track_id for track_id, _ in batch)):
                store.increment_revisions(Topic.GENERATION)


def _reuse_keys(clusters: Sequence[Sequence[AlbumTrack | SongTrack]]) -> list[str]:
    """Return a distinct existing key for each cluster, or "" if it needs a new one.

    Trained models are indexed by id, so each key stays with the oldest track that has it.
    """
    keys = [""] * len(clusters)
    used_keys = set()
    members = sorted(
        (track.id, index, track.key, track.base_key)
        for index, cluster in enumerate(clusters)
        for track in cluster
    )
    current_keys = [(index, key) for _, index, key, _ in members]
    for index, key in current_keys + [(index, base_key) for _, index, _, base_key in members]:
        if not keys[index] and key not in used_keys:
            keys[index] = key
            used_keys.add(key)
    return keys


def _group_linked_tracks(tracks: Sequence[SongTrack]) -> Iterable[list[SongTrack]]:
    """Return the connected components of `tracks` under shared keys and recording ids."""
    tracks_by_link = defaultdict(list)
    for track in tracks:
        for link in {track.base_key, track.key, track.mbid or track.key}:
            tracks_by_link[link].append(track)
    for track in tracks:
        group: dict[int, SongTrack] = {}
        links = [track.base_key]
        while links:
            for member in tracks_by_link.pop(links.pop(), ()):
                if member.id not in group:
                    group[member.id] = member
                    links += (member.base_key, member.key, member.mbid)
        if group:
            yield list(group.values())


def _get_name(artist_key: str) -> str:
    return artist_key.partition("\t")[0]


def _compute_namesake_key(name: str, mbid: str, mbids_by_name: Mapping[str, list[str]]) -> str:
    """The first artist of a name keeps the name's key, which tracks without an id also have."""
    return f"{name}\t{mbid}" if mbid in mbids_by_name.get(name, [])[1:] else name


def _list_scopes(track: ArtistTrack) -> list[Hashable]:
    """Return the album, directory and parent directory of `track`, narrowest first."""
    album = track.base_album_id and (track.base_album_id, track.directory_uri)
    parent = track.directory_uri.rpartition("/")[0]
    return [scope for scope in (album, track.directory_uri, parent) if scope]
