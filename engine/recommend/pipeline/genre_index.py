"""The genres of the library's tracks, with their ancestors in the taxonomy."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from engine.library.genres import compute_genre_key
from engine.recommend.arrays import Ints, Mask
from engine.recommend.data.dataset import Dataset
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.mix_repository import read_genre_tags
from engine.recommend.types import GenreSummary

# An untagged track has its artist's genres of at least this weight, relative to the first.
MIN_ARTIST_GENRE_WEIGHT = 0.6
_ACRONYMS = frozenset(("aor", "ebm", "edm", "idm", "mpb", "nwobhm", "r&b", "uk"))
_MINOR_WORDS = frozenset(("and", "n", "of"))


class GenreIndex:
    """Tracks with the same tag, or untagged ones with the same profile, share one label."""

    def __init__(self, dataset: Dataset, tags: Iterable[tuple[str, list[int]]]) -> None:
        assert dataset.labels
        self._taxonomy = dataset.labels.genre_model.taxonomy
        self._names: dict[str, str] = {}  # by key, as are the next two
        self._parents: dict[str, list[str]] = {}
        self._labels: dict[str, list[int]] = {}  # with those of the subgenres
        self._keys_of_label: list[set[str]] = [set()]
        self._label_of_track = np.zeros(len(dataset.catalog.tracks), np.int32)
        for tag, track_ids in tags:
            names = [self._taxonomy.genres[n].name for n in self._resolve_tag(tag)]
            # A value that the taxonomy lacks is a genre too.
            names += [value for value in tag.split(";") if not self._resolve_tag(value)]
            ids = np.array(track_ids)
            self._label_of_track[ids[ids < len(self._label_of_track)]] = self._add_label(names)
        self._label_untagged_tracks(dataset)

    def match_genres(self, names: Iterable[str]) -> Mask:
        """Return a mask of the tracks in any of the genres `names`, or in their subgenres."""
        is_match = np.zeros(len(self._keys_of_label), bool)
        for name in names:
            is_match[self._labels.get(self._get_key(name), [])] = True
        return is_match[self._label_of_track]

    def list_genres(self, tracks: Ints) -> list[GenreSummary]:
        """Return the genres of `tracks` and their ancestors, sorted by name."""
        counts = self._count_tracks(tracks)
        keys = sorted(counts)
        return [
            GenreSummary(
                self._names[key],
                [self._names[parent] for parent in self._parents[key]],
                [self._names[other] for other in keys if key in self._parents[other]],
                counts[key],
            )
            for key in keys
        ]

    def find_main_genre(self, tracks: Ints) -> str:
        """Return the narrowest genre of most of `tracks`, else the most frequent one, else ""."""
        counts = self._count_tracks(tracks)
        threshold = min(max(counts.values(), default=0), len(tracks) // 2 + 1)
        keys = sorted(key for key, count in counts.items() if count >= threshold)
        key = min(keys, key=lambda key: (-len(self._get_lineage(key)), -counts[key]), default="")
        return self._names.get(key, "")

    def _count_tracks(self, tracks: Ints) -> Counter[str]:
        counts = Counter[str]()
        labels, sizes = np.unique(self._label_of_track[tracks], return_counts=True)
        for label, size in zip(labels.tolist(), sizes.tolist(), strict=True):
            counts.update(dict.fromkeys(self._keys_of_label[label], size))
        return counts

    def _resolve_tag(self, tag: str) -> list[int]:
        return [genre for genre in self._taxonomy.resolve_tag(tag) if isinstance(genre, int)]

    def _label_untagged_tracks(self, dataset: Dataset) -> None:
        profiles = dataset.similarity.profiles
        tracks = np.flatnonzero(self._label_of_track == 0)
        profile_ids, indices = np.unique(
            profiles.profile_of_song[dataset.catalog.song[tracks]], return_inverse=True
        )
        weights = profiles.weights[profile_ids]
        is_main = weights > MIN_ARTIST_GENRE_WEIGHT * weights[:, :1]
        is_main &= ~profiles.is_inferred[profile_ids, None]
        is_main &= profiles.genres[profile_ids] < len(self._taxonomy.genres)
        rows, row_indices = np.unique(
            np.where(is_main, profiles.genres[profile_ids], -1), axis=0, return_inverse=True
        )
        labels = [
            self._add_label(profiles.genre_names[genre] for genre in row if genre >= 0)
            for row in rows.tolist()
        ]
        self._label_of_track[tracks] = np.array(labels, np.int32)[row_indices][indices]

    def _add_label(self, names: Iterable[str]) -> int:
        label = len(self._keys_of_label)
        keys = {key for name in names for key in self._get_lineage(self._add_genre(name)) if key}
        self._keys_of_label.append(keys)
        for key in keys:
            self._labels.setdefault(key, []).append(label)
        return label

    def _add_genre(self, name: str) -> str:
        """Register the genre `name` and its ancestors, and return its key."""
        key = self._get_key(name)
        if key not in self._names:
            index = self._taxonomy.find_genre(name)
            genre = None if index is None else self._taxonomy.genres[index]
            self._names[key] = _format_name(genre.name) if genre else name.strip()
            self._parents[key] = list(map(self._add_genre, genre.parents)) if genre else []
        return key

    def _get_key(self, name: str) -> str:
        index = self._taxonomy.find_genre(name)
        return compute_genre_key(name if index is None else self._taxonomy.genres[index].name)

    def _get_lineage(self, key: str) -> list[str]:
        """Return `key` and its ancestors. The user's own table may contain a cycle."""
        lineage = [key]
        for member in lineage:
            lineage += [parent for parent in self._parents[member] if parent not in lineage]
        return lineage


def get_genre_index(context: PipelineContext) -> GenreIndex:
    def build_index() -> GenreIndex:
        with context.store.read_transaction() as connection:
            return GenreIndex(context.dataset, read_genre_tags(connection))

    return context.cache.get_value(context.catalog, "genre index", None, build_index)


def _format_name(name: str) -> str:
    """Return a name from the taxonomy, which is in lower case, in title case."""
    return " ".join(
        word.upper()
        if word in _ACRONYMS
        else word
        if word in _MINOR_WORDS
        else "-".join(part[:1].upper() + part[1:] for part in word.split("-"))
        for word in name.split()
    )
