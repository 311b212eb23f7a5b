"""The scope of a mix or a radio: a filter that is never relaxed."""

from dataclasses import dataclass

import numpy as np

from engine.audio.energy import compute_energy
from engine.audio.repository import AudioRepository
from engine.recommend.arrays import Floats, Mask, create_mask
from engine.recommend.data.dataset import MIN_FAMILIAR_STARS
from engine.recommend.data.excitation import DAY
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.filters import TrackPool
from engine.recommend.pipeline.genre_index import get_genre_index
from engine.recommend.pipeline.mix_repository import read_imported_since
from engine.recommend.types import Energy, MixRequest
from engine.store.types import Topic


@dataclass(frozen=True)
class ScopeConfig:
    # On the taxonomy's scale of 1 to 5.
    max_calm_energy: float = 2.4
    min_energetic_energy: float = 3.6
    favourite_play_count: int = 3  # completed or imported plays
    forgotten_after_days: int = 60


CONFIG = ScopeConfig()


def match_conditions(context: PipelineContext, mix: MixRequest) -> dict[str, Mask]:
    """Return a mask of tracks for each condition of the scope, by a predicate that describes it."""
    dataset = context.dataset
    song_of_track = context.catalog.song
    conditions = {}
    if mix.directories:
        predicate = f"is in the directory {' or '.join(mix.directories)}"
        conditions[predicate] = context.categories.match_directories(mix.directories)
    if mix.genres:
        predicate = f"has the genre {' or '.join(mix.genres)}"
        conditions[predicate] = get_genre_index(context).match_genres(mix.genres)
    if mix.years:
        conditions[f"is from {mix.format_years()}"] = _match_years(context, *mix.years)
    if mix.min_rating:
        is_rated = dataset.ratings.stars >= mix.min_rating
        conditions[f"is rated {mix.min_rating} or higher"] = is_rated[song_of_track]
    if mix.energy:
        energy = _get_energy(context)
        conditions[f"is {mix.energy} by its sound or genre"] = (
            (energy > 0) & (energy <= CONFIG.max_calm_energy)
            if mix.energy is Energy.CALM
            else energy >= CONFIG.min_energetic_energy
        )
    if mix.unplayed:
        # A high rating implies a play elsewhere, unless the request asks for rated songs.
        is_unplayed = dataset.is_unplayed(song_of_track)
        if mix.min_rating:
            is_unplayed = dataset.interactions.songs.last_index[song_of_track] < 0
            is_unplayed &= dataset.ratings.play_counts[song_of_track] == 0
        conditions["is unplayed"] = is_unplayed
    if mix.forgotten:
        predicate = (
            f"is a favourite that you have not played for {CONFIG.forgotten_after_days} days"
        )
        conditions[predicate] = _find_forgotten_songs(context)[song_of_track]
    return conditions


def restrict_pool(context: PipelineContext, masks: list[Mask]) -> None:
    """Remove from `context.pool` the tracks that are outside any of `masks`."""
    if not masks:
        return
    pool = context.pool
    tracks = np.logical_and.reduce(masks)
    context.pool = context.cache.get_value(
        context.catalog,
        "scoped pool",
        (pool, np.packbits(tracks).tobytes()),
        lambda: TrackPool(context.catalog, pool.tracks & tracks, pool.group_tracks & tracks),
    )


def explain_empty_scope(context: PipelineContext, conditions: dict[str, Mask]) -> str:
    """Return the reason why no track of the pool satisfies `conditions`."""
    tracks = context.catalog.tracks["available"]
    if not tracks.any():
        return "The library has no available tracks."
    for predicate, mask in conditions.items():
        if not (tracks & mask).any():
            return f"No track {predicate}."
    if not np.logical_and.reduce([tracks, *conditions.values()]).any():
        return f"No track {' and '.join(conditions)}."
    return "Every matching track is banned, excluded by the rules, or unavailable to this player."


def _match_years(context: PipelineContext, first_year: int, last_year: int) -> Mask:
    """A compilation's copy of an older song does not belong to the compilation's year."""
    songs = context.catalog.song
    years = context.catalog.tracks["year"]
    is_older = create_mask(songs[(years > 0) & (years < first_year)], context.catalog.song_count)
    matches: Mask = (years >= first_year) & (years <= last_year) & ~is_older[songs]
    return matches


def _find_forgotten_songs(context: PipelineContext) -> Mask:
    catalog = context.catalog
    ratings = context.dataset.ratings
    excitation = context.dataset.interactions.song_excitation
    start_time = context.request.at - CONFIG.forgotten_after_days * DAY
    play_counts = excitation.get_total("completion_count")[: catalog.song_count]
    play_counts = play_counts + ratings.play_counts
    # Decayed sums are inexact, and Segue's own picks count for less than one play.
    is_favourite = (play_counts > CONFIG.favourite_play_count - 0.5) & ~ratings.is_disliked
    is_favourite |= (play_counts > 0) & (ratings.stars >= MIN_FAMILIAR_STARS)
    is_forgotten: Mask = is_favourite & (excitation.updated_at[: catalog.song_count] < start_time)
    with context.store.read_transaction() as connection:
        recent_tracks = create_mask(read_imported_since(connection, start_time), len(catalog.song))
    is_forgotten[catalog.song[recent_tracks]] = False
    return is_forgotten


def _get_energy(context: PipelineContext) -> Floats:
    """Return each track's energy from 1 to 5, by its song's sound or else its genres, or 0."""
    catalog = context.catalog

    def compute_track_energy() -> Floats:
        assert context.dataset.labels
        profiles = context.dataset.similarity.profiles
        genres = context.dataset.labels.genre_model.taxonomy.genres
        genre_energy = np.zeros(len(profiles.genre_names))
        genre_energy[: len(genres)] = [genre.energy for genre in genres]
        values = genre_energy[profiles.genres]
        weights = profiles.weights * (values > 0) * ~profiles.is_inferred[:, None]
        means = (weights * values).sum(axis=1) / weights.sum(axis=1).clip(1e-9)
        energy: Floats = means[profiles.profile_of_song]
        track_ids, features = AudioRepository(context.store).load_features()
        is_known = track_ids < len(catalog.song)
        energy[catalog.song[track_ids[is_known]]] = compute_energy(features)[is_known]
        return energy[catalog.song]

    revision = context.store.get_revisions()[Topic.SOUND]
    return context.cache.get_value(catalog, "energy", revision, compute_track_energy)
