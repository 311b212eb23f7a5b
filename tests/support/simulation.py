"""A synthetic library with distinct genres, and a simulated user of auto-queue."""

from engine.history.play import EndReason, Play, SelectionSource
from engine.library.track import Origin, Tags
from engine.parsing.uris import path_to_uri

JULY = 1_719_835_200.0
DECEMBER = 1_734_264_000.0


def make_tags(genres=("Jazz", "Metal", "Folk"), artists=8, songs=10):
    """Tags for one album by each artist. An artist's name begins with their genre."""
    return [
        Tags(f"Tune {n}", name, f"By {name}", name, genre, number=n + 1, duration=200)
        for genre in genres
        for name in (f"{genre} {artist}" for artist in range(artists))
        for n in range(songs)
    ]


class SessionSimulator:
    def __init__(self, engine, tags=(), now=JULY):
        self.engine = engine
        self.now = now
        self.played_tracks = []
        self.tracks = []
        self.add_tracks(tags)

    def add_tracks(self, tags, directory="/music", suffix="flac"):
        by_uri = {
            path_to_uri(
                f"{directory}/{track_tags.artist}/{track_tags.album}/{number}.{suffix}"
            ): track_tags
            for number, track_tags in enumerate(tags, len(self.tracks))
        }
        ids = self.engine.tracks.save_tracks(by_uri, Origin.FILE)
        tracks_by_id = self.engine.tracks.get_tracks(ids.values())
        added = [tracks_by_id[ids[uri]] for uri in by_uri]
        self.tracks += added
        return added

    def find_tracks(self, name):
        """Return the tracks whose genre or artist is `name`."""
        return [track for track in self.tracks if name in (track.tags.genre, track.tags.artist)]

    def play_tracks(
        self, tracks, source=SelectionSource.LISTENER, played=None, ended=EndReason.FINISHED
    ):
        plays = []
        for track in tracks:
            seconds = (track.tags.duration or 200) if played is None else played
            plays.append(Play(track.id, self.now, seconds, ended, source))
            self.now += seconds
        self.engine.history.add_plays(plays)
        self.played_tracks += tracks
        return plays

    def skip_tracks(self, tracks, played=10):
        return self.play_tracks(tracks, SelectionSource.SEGUE, played, EndReason.SKIPPED)

    def get_auto_queue(self, count, **options):
        return _extract_tracks(
            self.engine.recommendations.get_auto_queue(count, at=self.now, **options)
        )

    def get_next_up(self, count, **options):
        return _extract_tracks(
            self.engine.recommendations.get_next_up(count, at=self.now, **options)
        )

    def continue_playlist(self, tracks, count, **options):
        ids = [track.id for track in tracks]
        return _extract_tracks(
            self.engine.recommendations.continue_playlist(ids, count, at=self.now, **options)
        )

    def run_auto_queue(self, count, batch_size=3):
        """Play at least `count` recommendations to completion, and return them."""
        first_index = len(self.played_tracks)
        while len(self.played_tracks) < first_index + count:
            recommendations = self.get_auto_queue(batch_size)
            assert recommendations, "auto-queue returned no tracks"
            self.play_tracks(recommendations, SelectionSource.SEGUE)
        return self.played_tracks[first_index:]

    def get_recommendable_ids(self):
        """Return the track ids that any of the three recommendation methods can return."""
        count = len(self.tracks)
        results = (
            self.get_auto_queue(count),
            self.get_next_up(count),
            self.continue_playlist([], count),
        )
        return {track.id for tracks in results for track in tracks}


def _extract_tracks(recommendations):
    return [recommendation.track for recommendation in recommendations]


def get_genres(tracks):
    return [track.tags.genre for track in tracks]


def get_min_repeat_gap(values):
    """Return the minimum number of elements between two equal `values`."""
    last_index = {}
    gaps = [len(values)]
    for index, value in enumerate(values):
        if value in last_index:
            gaps.append(index - last_index[value] - 1)
        last_index[value] = index
    return min(gaps)
