import numpy as np
import pytest

from engine.recommend.data.playlist_factors import PlaylistFactors


def fit_factors(lists, id_count=400):
    list_ids = np.repeat(np.arange(len(lists)), [len(songs) for songs in lists])
    return PlaylistFactors(
        list_ids, np.array([song for songs in lists for song in songs], int), id_count
    )


def test_songs_of_one_cluster_are_similar_without_sharing_a_playlist():
    rng = np.random.default_rng(0)
    lists = [1 + 60 * (n % 6) + rng.choice(60, 15, replace=False) for n in range(42)]
    factors = fit_factors(lists)
    seed = lists[0][0]
    cooccurring = {song for songs in lists if seed in songs for song in songs}
    other_songs = np.array(sorted({song for songs in lists for song in songs} - cooccurring))
    similarity = factors.get_vectors(other_songs) @ factors.get_vectors(seed)
    assert similarity[other_songs <= 60].mean() > 0.5 > abs(similarity[other_songs > 60]).mean()
    assert factors.find_nearest(factors.get_vectors(seed), 20).max() <= 60
    assert not factors.get_vectors(np.array([0, 399])).any()


@pytest.mark.parametrize("lists", [[], [[1, 2, 3]], [[0, 0]] * 40, [range(1, 30)] * 40])
def test_degenerate_lists_give_finite_vectors(lists):
    factors = fit_factors(lists)
    vectors = factors.get_vectors(np.arange(40))
    assert np.isfinite(vectors).all()
    assert 0 not in factors.find_nearest(vectors[1], 5)
