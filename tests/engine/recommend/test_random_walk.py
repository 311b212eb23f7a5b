"""The walks, against a graph small enough to work out by hand.

Playlist 0 (user 0) holds tracks 0 and 1. Playlist 1 (user 0) holds tracks 1, 2 and 3.
Tracks 0 and 2 are by artist 1, and tracks 1 and 3 by artist 2.
"""

import numpy as np
import pytest

from engine.recommend.random_walk import GRAPHS, NO_OWNER, Graph, GraphData, NodeType


def make_graph_data(owner=(0, 0), artist=(1, 2, 1, 2), audio_cluster=None):
    playlist = np.array([0, 0, 1, 1, 1])
    track = np.array([0, 1, 1, 2, 3])
    return GraphData(playlist, track, np.array(owner), np.array(artist), audio_cluster)


def run_walk(name, step_count=2, owner=NO_OWNER, jaccard=None, **changes):
    graph = Graph(make_graph_data(**changes), name)
    return graph.run_walk(graph.get_initial_mass(np.array([0]), owner, jaccard), step_count)


def test_base_graph_matches_the_worked_example():
    # Half goes to playlist 0 and on to tracks 0 and 1; half to artist 1 and on to 0 and 2.
    assert run_walk("walk-base") == pytest.approx([1 / 2, 1 / 4, 1 / 4, 0])


def test_user_graph_matches_the_worked_example():
    # Playlists now give half to their user. The owner gives half to each playlist.
    from_track = np.array([1 / 8 + 1 / 4, 1 / 8, 1 / 4, 0])
    from_owner = np.array([1 / 8, 1 / 8 + 1 / 12, 1 / 12, 1 / 12])
    assert run_walk("walk-user", owner=0) == pytest.approx(from_track + from_owner)


def test_topic_graph_matches_the_worked_example_after_one_step():
    # Both playlists have Jaccard 1/2 with {artist 1}, and give half of it to their tracks.
    assert run_walk("walk-topic", 1) == pytest.approx([1 / 8, 1 / 8 + 1 / 12, 1 / 12, 1 / 12])


def test_hybrid_graph_matches_the_worked_example():
    # After one step, playlist 0 holds 1/2 (track) + 1/2 (owner), and playlist 1 holds 1/2.
    # Artist 1 holds 1/2 + 1/6 · (1/2 + 1/3), and artist 2 holds 1/6 · (1/2 + 2/3).
    first = 1 / 2 + 5 / 36
    second = 7 / 36
    by_playlists = np.array([1 / 6, 1 / 6 + 1 / 18, 1 / 18, 1 / 18])
    by_artists = np.array([first / 4, second / 3, first / 4, second / 6])
    assert run_walk("walk-hybrid", owner=0) == pytest.approx(by_playlists + by_artists)


@pytest.mark.parametrize("name", ["walk-base", "walk-user"])
def test_bipartite_graphs_need_the_jaccard_start_for_odd_steps(name):
    assert not run_walk(name, 1).any()
    assert run_walk(name, 1, jaccard=True).all()


def test_a_track_without_an_artist_gets_its_own_artist_node():
    assert run_walk("walk-base", artist=(0, 2, 0, 2)) == pytest.approx([3 / 4, 1 / 4, 0, 0])


def test_a_playlist_with_no_owner_has_no_user_node():
    assert run_walk("walk-user", owner=0) != pytest.approx(run_walk("walk-base"))
    graph = Graph(make_graph_data(owner=(NO_OWNER, NO_OWNER)), "walk-user")
    assert graph.run_walk(graph.get_initial_mass(np.array([0]), 0)) == pytest.approx(
        run_walk("walk-base")
    )


def test_an_audio_cluster_links_otherwise_unrelated_tracks():
    assert run_walk("segue", jaccard=False)[3] == 0
    assert run_walk("segue", jaccard=False, audio_cluster=np.array([1, 0, 0, 1]))[
        3
    ] == pytest.approx(1 / 6)


@pytest.mark.parametrize("name", GRAPHS)
def test_propagation_conserves_mass(name):
    graph = Graph(make_graph_data(audio_cluster=np.array([1, 0, 2, 1])), name)
    mass = {NodeType.TRACK: np.array([1, 2, 3, 4], np.float32)}
    for _ in range(4):
        mass = graph.propagate_mass(mass)
        assert sum(part.sum() for part in mass.values()) == pytest.approx(10)


def test_the_sparse_step_equals_the_dense_step(monkeypatch):
    rng = np.random.default_rng(0)
    data = GraphData(
        np.repeat(np.arange(200), 5),
        rng.integers(500, size=1000),
        rng.integers(30, size=200),
        rng.integers(90, size=500),
    )
    graph = Graph(data, "walk-hybrid")
    start = graph.get_initial_mass(np.array([3, 7]), owner=2)
    expected = graph.run_walk(start, 4)
    monkeypatch.setattr("engine.recommend.random_walk.SPARSE_STEP_MIN_EDGES", 0)
    assert graph.run_walk(start, 4) == pytest.approx(expected, abs=1e-6)
    assert expected.sum() > 0.1
