"""Resolves the tracks, artists, albums and playlists of a mix or a radio to groups of songs."""

from typing import NamedTuple

import numpy as np

from engine.errors import BadInputError
from engine.library.name_keys import compute_album_key, compute_release_key
from engine.playlists.repository import PlaylistRepository
from engine.recommend.arrays import Floats, Ints, drop_duplicates
from engine.recommend.data.dataset import Dataset
from engine.recommend.pipeline import mix_repository
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.relatedness import cluster_songs, compute_relatedness, sample_evenly
from engine.recommend.types import MixRequest

MAX_SAMPLES_PER_CLUSTER = 6
MAX_SAMPLES = 24  # over all clusters, each of which has at least one
_COMPARISON_BATCH_SIZE = 250_000  # pairs of songs, which bounds the memory of temporary arrays


class SeedCluster(NamedTuple):
    samples: Ints  # the songs that stand for it
    share: float  # of the mix, relative to the other clusters


class MixSeeds(NamedTuple):
    songs: Ints  # every song that the request names, directly or through an artist or a list
    clusters: list[SeedCluster]


def resolve_seeds(context: PipelineContext, mix: MixRequest) -> MixSeeds:
    """Each artist, album and playlist has an equal share, and so have all the tracks together.

    Raises `BadInputError` if the library lacks one of them.
    """
    catalog = context.catalog
    sources = [find_artist_tracks(context, name) for name in mix.artists]
    sources += [_find_album_tracks(context, name) for name in mix.albums]
    sources += [_find_playlist_tracks(context, name) for name in mix.playlists]
    for track in resolve_known_tracks(context, mix.album_tracks):
        album = catalog.tracks["album"][track]
        sources.append(np.append(catalog.group_tracks_by("album")[album], track))
    if mix.tracks:
        sources.append(resolve_known_tracks(context, mix.tracks))
    song_lists = [drop_duplicates(catalog.song[tracks]) for tracks in sources]
    clusters = []
    for songs in song_lists:
        parts = cluster_songs(context.dataset, songs)
        total_size = sum(map(len, parts))
        clusters += [SeedCluster(part, len(part) / total_size) for part in parts]
    sample_count = min(max(MAX_SAMPLES // max(len(clusters), 1), 1), MAX_SAMPLES_PER_CLUSTER)
    return MixSeeds(
        drop_duplicates(np.concatenate([np.zeros(0, np.int32), *song_lists])),
        [SeedCluster(sample_evenly(songs, sample_count), share) for songs, share in clusters],
    )


def compare_clusters(dataset: Dataset, clusters: list[SeedCluster], songs: Ints) -> Floats:
    """Return each song's mean relatedness to the closer half of a cluster, as clusters × songs.

    The maximum would let one untypical sample bring its own neighbours.
    """
    samples = np.concatenate([cluster.samples for cluster in clusters])
    stops = np.cumsum([len(cluster.samples) for cluster in clusters])
    blocks = np.split(compare_in_batches(dataset, samples, songs), stops[:-1])
    return np.array([np.sort(block, axis=0)[len(block) // 2 :].mean(axis=0) for block in blocks])


def compare_in_batches(dataset: Dataset, seeds: Ints, songs: Ints) -> Floats:
    """Return `compute_relatedness` of lists of any length."""
    batches = np.array_split(
        seeds, min(len(seeds) * len(songs) // _COMPARISON_BATCH_SIZE + 1, len(seeds))
    )
    return np.vstack(
        [compute_relatedness(dataset, batch, songs) for batch in batches], dtype=np.float32
    )


def resolve_known_tracks(context: PipelineContext, track_ids: tuple[int, ...]) -> Ints:
    tracks = context.resolve_tracks(track_ids)
    if not tracks.all():
        raise BadInputError("A track of the request is no longer in the library")
    return tracks


def find_artist_tracks(context: PipelineContext, name: str) -> Ints:
    """Return the artist's own tracks or, if there are none, those that credit the artist."""
    catalog = context.catalog
    with context.store.read_transaction() as connection:
        ids = mix_repository.find_artist_ids(connection, name)
    tracks = _gather_tracks(context, "artist", ids)
    if not len(tracks):
        is_credited = np.isin(catalog.tracks["album_artist"], ids)
        is_credited[catalog.credits["track"][np.isin(catalog.credits["artist"], ids)]] = True
        tracks = np.flatnonzero(is_credited & catalog.tracks["available"])
    if not len(tracks):
        raise BadInputError(f"The library has no artist named {name}")
    return tracks


def _find_album_tracks(context: PipelineContext, name: str) -> Ints:
    """Return the tracks of the albums with this name or, if there are none, of other editions."""
    with context.store.read_transaction() as connection:
        track_ids = _gather_tracks(
            context, "album", mix_repository.find_album_ids(connection, name)
        )
    tracks = context.tracks.get_tracks(track_ids.tolist()).values()
    for compute_key in (compute_album_key, compute_release_key):
        key = compute_key(name)
        if matches := [track.id for track in tracks if compute_key(track.tags.album) == key]:
            return np.array(matches)
    raise BadInputError(f"The library has no album named {name}")


def _find_playlist_tracks(context: PipelineContext, name: str) -> Ints:
    if not (playlist := PlaylistRepository(context.store).find_by_label(name)):
        raise BadInputError(f"There is no playlist named {name}")
    tracks = context.resolve_tracks(playlist.track_ids)
    if not tracks.any():
        raise BadInputError(f"No entry of {name} matches a track in the library")
    return tracks[tracks > 0]


def _gather_tracks(context: PipelineContext, column: str, ids: list[int]) -> Ints:
    index = context.catalog.group_tracks_by(column)
    return index.gather_values(np.array([n for n in ids if n < len(index.sizes)], np.intp))[1]
