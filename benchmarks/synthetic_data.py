"""A deterministic synthetic library and play history, from which benchmark data is generated."""

import random
import time
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from engine.engine import Engine
from engine.history.play import EndReason, Play, SelectionSource
from engine.library.track import Origin, Tags
from engine.parsing.uris import path_to_uri

TRACKS_PER_ALBUM = 12
TRACKS_PER_PLAYLIST = 40
PLAYS_PER_SESSION = 25
PLAY_INTERVAL_SECONDS = 361  # Longer than any track, so plays never overlap.
SESSION_GAP_SECONDS = 3600
_GENRES = ("Rock", "Pop", "Jazz", "Folk", "Electronic", "Classical", "Hip-Hop", "Ambient")
_SYLLABLES = (
    *("la", "mor", "ten", "vi", "sha", "dow", "ri", "ver", "gla", "ot", "ter", "ni", "ght"),
    *("é", "ko", "ra", "ün", "bel", "sto", "ne", "ул"),
)


def generate_library(track_count: int) -> list[Tags]:
    """Return tracks in album order. A smaller library is a prefix of every larger one."""
    return list(islice(_generate_tracks(random.Random(0)), track_count))


def get_relative_path(tags: Tags, extension: str = "flac") -> str:
    return f"{tags.artist}/{tags.album}/{tags.number:02} {tags.title}.{extension}"


def generate_plays(library: list[Tags], play_count: int) -> Iterator[Play]:
    """Yield sessions that end at about the current time. `track_id` is an index into `library`.

    Most plays continue with the next track. The rest jump to a track, favoring low indices.
    """
    rng = random.Random(1)
    mean_interval = PLAY_INTERVAL_SECONDS + SESSION_GAP_SECONDS / PLAYS_PER_SESSION
    started_at = time.time() - play_count * mean_interval
    track_index = 0
    for play_index in range(play_count):
        if rng.random() < 0.6:
            track_index = (track_index + 1) % len(library)
        else:
            track_index = int(len(library) * rng.random() ** 3)
        is_skipped = rng.random() < 0.2
        played = rng.randint(3, 40) if is_skipped else library[track_index].duration
        end_reason = EndReason.SKIPPED if is_skipped else EndReason.FINISHED
        yield Play(
            track_index, started_at, played, end_reason, SelectionSource.LISTENER, "synthetic"
        )
        started_at += PLAY_INTERVAL_SECONDS
        if play_index % PLAYS_PER_SESSION == 0:
            started_at += SESSION_GAP_SECONDS


def populate_store(
    engine: Engine, track_count: int, play_count: int, playlist_count: int = 20
) -> None:
    """Write tracks, plays and playlists directly to the store. No audio files are created."""
    library = generate_library(track_count)
    uris = [path_to_uri(f"/synthetic/{get_relative_path(tags)}") for tags in library]
    ids_by_uri = engine.tracks.save_tracks(dict(zip(uris, library, strict=True)), Origin.FILE)
    plays = generate_plays(library, play_count)
    engine.history.add_plays(
        [replace(play, track_id=ids_by_uri[uris[play.track_id]]) for play in plays]
    )
    rng = random.Random(3)
    for _ in range(playlist_count):
        name = _generate_name(rng)
        track_ids = [ids_by_uri[uri] for uri in rng.sample(uris, TRACKS_PER_PLAYLIST)]
        engine.playlists.create_playlist(name, track_ids)


def _generate_name(rng: random.Random) -> str:
    words = (rng.choices(_SYLLABLES, k=rng.randint(2, 3)) for _ in range(rng.randint(2, 3)))
    return " ".join(map("".join, words)).title()


def _generate_tracks(rng: random.Random) -> Iterator[Tags]:
    while True:
        artist = _generate_name(rng)
        genre = rng.choice(_GENRES)
        for _ in range(rng.randint(1, 5)):
            album = _generate_name(rng)
            year = rng.randint(1960, 2025)
            for number in range(1, TRACKS_PER_ALBUM + 1):
                duration = rng.randint(120, 360)
                title = _generate_name(rng)
                yield Tags(title, artist, album, artist, genre, "", year, 1, number, duration)
