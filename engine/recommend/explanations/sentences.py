"""Each function yields the sentences of one kind that are true of a recommendation, best first."""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from engine.recommend.data.excitation import DAY
from engine.recommend.explanations.context import ExplanationContext
from engine.recommend.features.transitions import TransitionFeatures

FREQUENT_COUNT = 3
FAVOURITE_PLAYS = 5
FAVOURITE_COMPLETION_RATE = 0.7
FORGOTTEN_AFTER_SECONDS = 60 * DAY
MIN_GENRE_SIMILARITY = 0.3
MIN_AUDIO_SIMILARITY = 0.4
_ACRONYMS = re.compile(r"\b(?:r&b|aor|ebm|edm|idm|mpb|nwobhm|uk)\b")


def explain_transition(facts: ExplanationContext, index: int) -> Iterator[str]:
    count = facts.extractor.get_group(TransitionFeatures).get_successor_count(facts.songs[index])
    if count:
        verb = "often play" if count >= FREQUENT_COUNT else "have played"
        yield f"You {verb} this after {facts.get_seed_tags(0).title}"


def explain_cooccurrence(facts: ExplanationContext, index: int) -> Iterator[str]:
    if not facts.sums["play_count"][index]:
        return
    counts = facts.shared_sessions[index]
    for seed in facts.find_seeds(index, counts):
        is_frequent = min(counts[seed], facts.sums["play_count"][index]) >= FREQUENT_COUNT
        verb = "often hear" if is_frequent else "have heard"
        yield f"You {verb} this around {facts.get_seed_tags(seed).title}"


def explain_playlists(facts: ExplanationContext, index: int) -> Iterator[str]:
    song = facts.songs[index]
    playlists = facts.dataset.playlists
    if not len(playlists.names):
        return
    seeds = facts.playlist_seeds
    shared = [n for n in facts.dataset.item_lists.lists_by_song[song].tolist() if n in seeds]
    shared.sort(key=lambda playlist: (playlists.owner[playlist] != 0, -len(seeds[playlist])))
    for playlist in shared[:FREQUENT_COUNT]:
        for seed in seeds[playlist][:FREQUENT_COUNT]:
            if facts.seed_songs[seed] != song:
                yield f"In {playlists.names[playlist]} with {facts.get_seed_tags(seed).title}"


def explain_seed_overlap(facts: ExplanationContext, index: int) -> Iterator[str]:
    row = facts.rows[index]
    if row["album"] and facts.find_seeds(index, facts.seeds.albums == row["album"]):
        yield f"Also on {facts.get_tags(index).album}"
    if row["artist"]:
        for position, seed in enumerate(
            facts.find_seeds(index, facts.seeds.artists == row["artist"])
        ):
            if not position:
                credits = facts.get_tags(index).artist, facts.get_seed_tags(seed).artist
                yield f"More by {min(credits, key=len)}"  # the one without guests
            yield f"By the artist of {facts.get_seed_tags(seed).title}"


def explain_next_on_album(facts: ExplanationContext, index: int) -> Iterator[str]:
    if facts.songs[index] in facts.extractor.content.next_on_album:
        yield f"Next on {facts.get_seed_tags(0).album}"


def explain_similarity(facts: ExplanationContext, index: int) -> Iterator[str]:
    yield from explain_seed_overlap(facts, index)
    yield from _explain_genres(facts, index)
    for seed in facts.find_seeds(index, facts.audio_similarity[index] - MIN_AUDIO_SIMILARITY):
        yield f"Sounds like {facts.get_seed_tags(seed).title}"
    if directory := facts.rows["directory"][index]:
        for seed in facts.find_seeds(index, facts.seeds.tags["directory"] == directory):
            yield f"In the same folder as {facts.get_seed_tags(seed).title}"


def _explain_genres(facts: ExplanationContext, index: int) -> Iterator[str]:
    profiles = facts.dataset.similarity.profiles
    profile = profiles.profile_of_song[facts.songs[index]]
    genres = profiles.genres[profile]
    for seed in facts.find_seeds(index, facts.genre_similarity[index] - MIN_GENRE_SIMILARITY):
        tags = facts.get_seed_tags(seed)
        is_other_artist = tags.artist and facts.seeds.artists[seed] != facts.rows["artist"][index]
        names = [tags.artist, tags.title] if is_other_artist else [tags.title]
        seed_profile = profiles.profile_of_song[facts.seed_songs[[seed]]]
        if profiles.is_inferred[profile]:
            yield from (f"By an artist related to {name}" for name in names)
            continue
        overlaps = profiles.expand_profiles(seed_profile)[0, genres] * profiles.weights[profile]
        genre = genres[overlaps.argmax()]
        is_shared = genre in profiles.genres[seed_profile[0]][profiles.weights[seed_profile[0]] > 0]
        text = _ACRONYMS.sub(lambda match: match[0].upper(), profiles.genre_names[genre])
        link = "like" if is_shared else "close to"
        yield from (f"{text[:1].upper()}{text[1:]}, {link} {name}" for name in names)


def explain_like(facts: ExplanationContext, index: int) -> Iterator[str]:
    liked = facts.seeds.request.liked_songs
    song = facts.songs[index : index + 1]
    if liked and facts.dataset.similarity.compare_songs(liked.songs, song).max() >= 0.5:
        yield "Like a track that you asked for more of"


def explain_rating(facts: ExplanationContext, index: int) -> Iterator[str]:
    if (stars := facts.dataset.ratings.stars[facts.songs[index]]) > 3:
        yield f"You rated this {stars:.2g} stars"


def explain_imported_plays(facts: ExplanationContext, index: int) -> Iterator[str]:
    if (count := facts.dataset.ratings.play_counts[facts.songs[index]]) >= FREQUENT_COUNT:
        yield f"You played this {count:.0f} times in another player"


def explain_frequency(facts: ExplanationContext, index: int) -> Iterator[str]:
    sums = {name: values[index] for name, values in facts.sums.items()}
    interactions = facts.dataset.interactions
    now = facts.seeds.at
    min_completions = max(FAVOURITE_PLAYS, FAVOURITE_COMPLETION_RATE * sums["play_count"])
    if sums["completion_count"] >= min_completions:
        last_time = interactions.song_excitation.updated_at[facts.songs[index]]
        if now - last_time > FORGOTTEN_AFTER_SECONDS:
            yield f"A favourite you have not heard since {_format_month(last_time, now)}"
        elif sums["excitation_21d"] >= FREQUENT_COUNT:
            yield "A favourite lately"
        yield f"A favourite of yours, played {sums['play_count']:.0f} times"
    elif sums["excitation_3d"] >= 2:
        yield "You have been playing this lately"
    artist = interactions.artist_excitation.get_values(facts.rows["artist"][index : index + 1], now)
    if artist["excitation_21d"][0] >= FAVOURITE_PLAYS:
        yield f"You have been playing {facts.get_tags(index).artist} lately"
    elif not sums["play_count"] and artist["excitation_180d"][0] >= 0.5:
        yield f"New to you, by {facts.get_tags(index).artist}, whom you have played"


def describe_play_history(facts: ExplanationContext, index: int) -> str:
    """Return a sentence that is true of any song, for when nothing explains the fit."""
    song = facts.songs[index]
    now = facts.seeds.at
    if not facts.sums["play_count"][index]:
        # A seed without a logged play may be playing now, or have been played in private.
        was_played = facts.dataset.ratings.play_counts[song] or np.isin(song, facts.seeds.songs)
        return "From your library" if was_played else "You have not played this yet"
    if not facts.sums["completion_count"][index]:
        return "You have not heard this through yet"
    last_time = facts.dataset.interactions.song_excitation.updated_at[song]
    if now - last_time < 7 * DAY:
        return "Heard this past week"
    return f"Last heard in {_format_month(last_time, now)}"


def _format_month(timestamp: float, now: float) -> str:
    date = datetime.fromtimestamp(timestamp)
    return f"{date:%B}" if now - timestamp < 330 * DAY else f"{date:%B %Y}"
