"""The protocol's behaviour, tested through the code that `segue serve` runs."""

import io
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.history.play import EndReason, SelectionSource
from engine.library.track import Origin, Tags
from engine.parsing.uris import path_to_uri
from engine.recommend.models import MODEL_NAMES
from player_ext.plugin import rpc
from player_ext.plugin.handlers import create_method_table
from tests.support.library import START_TIME

TRACKS = [
    {"uri": f"t{number}", "title": f"Song {number}", "artist": f"Artist {number}", "duration": 200}
    for number in range(30)
]


class RpcClient:
    def __init__(self, engine):
        self.methods = create_method_table(engine)

    def send_bytes(self, data):
        output_stream = io.BytesIO()
        rpc.serve_requests(self.methods, io.BytesIO(data), output_stream)
        return [json.loads(line) for line in output_stream.getvalue().splitlines()]

    def send_request(self, method, params):
        request = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
        (response,) = self.send_bytes(json.dumps(request).encode())
        assert response["id"] == 7
        return response

    def call_method(self, method, **params):
        return self.send_request(method, params)["result"]

    def get_uris(self, method, **params):
        return [
            recommendation["uri"]
            for recommendation in self.call_method(method, at=START_TIME + 30_000, **params)
        ]


@pytest.fixture
def client(engine):
    client = RpcClient(engine)
    assert client.call_method("add_tracks", tracks=TRACKS) == {"tracks": 30}
    return client


def make_plays(track_numbers):
    return [
        {"uri": f"t{number}", "started_at": START_TIME + 200 * index}
        for index, number in enumerate(track_numbers)
    ]


def test_a_logged_play_affects_the_next_response(client):
    client.call_method("log_plays", plays=make_plays([*range(20)] * 4 + [0, 1, 2]))
    (recommendation,) = client.call_method(
        "next_up", count=1, at=START_TIME + 200 * 83, rules=False
    )
    assert recommendation.keys() == {"uri", "artist", "title", "score", "reason"}
    assert recommendation["uri"] == "t3"
    client.call_method("log_plays", plays=[{"uri": "t3", "started_at": START_TIME + 200 * 83}])
    assert (
        client.call_method("next_up", count=1, at=START_TIME + 200 * 84, rules=False)[0]["uri"]
        == "t4"
    )


@pytest.mark.parametrize("model", MODEL_NAMES)
@pytest.mark.parametrize("rules", [True, False])
def test_every_model_responds_before_training(client, model, rules):
    client.call_method("log_plays", plays=make_plays(range(5)))
    assert len(set(client.get_uris("next_up", count=5, model=model, rules=rules))) == 5
    uris = client.get_uris(
        "continue_playlist", tracks=["t1", "unknown"], count=99, model=model, rules=rules
    )
    assert sorted(uris) == sorted(track["uri"] for track in TRACKS if track["uri"] != "t1")


def test_play_fields_are_stored_and_duplicates_are_retained(client, engine):
    play = {
        "uri": "t1",
        "started_at": START_TIME,
        "played": 9,
        "ended": "stopped",
        "chosen_by": "segue",
    }
    assert client.call_method("log_plays", plays=[play, play])["plays"] == 2
    fields = [
        (entry.played, entry.ended, entry.chosen_by) for entry in engine.history.get_page(0, 9)
    ]
    assert fields == [(9, EndReason.STOPPED, SelectionSource.SEGUE)] * 2


@pytest.mark.parametrize(
    ("field", "name", "expected"),
    [
        ("ended", "finished", EndReason.FINISHED),
        ("ended", "skipped", EndReason.SKIPPED),
        ("ended", "stopped", EndReason.STOPPED),
        ("ended", "error", EndReason.ERROR),
        ("ended", "unknown", EndReason.UNKNOWN),
        ("chosen_by", "listener", SelectionSource.LISTENER),
        ("chosen_by", "segue", SelectionSource.SEGUE),
        ("chosen_by", "unknown", SelectionSource.UNKNOWN),
    ],
)
def test_each_wire_name_maps_to_its_enum_member(client, engine, field, name, expected):
    client.call_method("log_plays", plays=[{"uri": "t1", "started_at": START_TIME, field: name}])
    assert getattr(engine.history.get_page(0, 1)[0], field) is expected


def test_a_recommendation_played_without_chosen_by_is_attributed_to_segue(client, engine):
    (uri,) = client.get_uris("next_up", count=1)
    for start in (START_TIME, START_TIME + 200):
        client.call_method("log_plays", plays=[{"uri": uri, "started_at": start}])
    assert [entry.chosen_by for entry in engine.history.get_page(0, 9)] == [
        SelectionSource.UNKNOWN,
        SelectionSource.SEGUE,
    ]


def test_suggest_returns_the_panel_and_attributes_nothing_to_segue(client, engine):
    uris = client.get_uris("suggest", count=5)
    panel = engine.recommendations.get_next_up(5, at=START_TIME)
    assert uris == [item.track.uri for item in panel]
    client.call_method("log_plays", plays=[{"uri": uris[0], "started_at": START_TIME}])
    assert engine.history.get_page(0, 1)[0].chosen_by is SelectionSource.UNKNOWN


def test_only_top_ranked_recommendations_are_attributed_to_segue(client, engine):
    uris = client.get_uris("next_up", count=30)
    client.call_method(
        "log_plays", plays=[{"uri": uri, "started_at": START_TIME} for uri in uris[-1:] + uris[:15]]
    )
    sources = [entry.chosen_by for entry in engine.history.get_page(0, 99)]
    assert sources == [SelectionSource.SEGUE] * 15 + [SelectionSource.UNKNOWN]


def test_cooldowns_of_private_plays_persist_after_private_mode(client, engine):
    client.call_method("log_plays", plays=[{"uri": "t0", "started_at": START_TIME - 9e5}])
    plays = make_plays(range(11))
    engine.history.set_private(True)
    client.call_method("log_plays", plays=plays[:10])
    engine.history.set_private(False)
    client.call_method("log_plays", plays=plays[10:])
    assert not {play["uri"] for play in plays} & set(client.get_uris("next_up", count=8))


def test_a_play_of_an_unknown_uri_is_linked_when_the_track_is_added(client, engine):
    counts = client.call_method("log_plays", plays=[{"uri": "later", "started_at": START_TIME}])
    assert counts == {"plays": 1, "unknown_tracks": 1}
    assert "later" not in client.get_uris("next_up", count=99, rules=False)
    client.call_method("add_tracks", tracks=[{"uri": "later", "title": "At Last", "artist": None}])
    assert engine.history.get_page(0, 1)[0].track.tags.title == "At Last"


def test_private_plays_are_not_stored_but_affect_recommendations(client, engine):
    engine.history.set_private(True)
    plays = [*make_plays(range(25)), {"uri": "secret", "started_at": START_TIME}]
    assert client.call_method("log_plays", plays=plays)["plays"] == 0
    assert engine.history.count_plays() == 0
    assert not engine.tracks.get_ids_by_uri(["secret"])
    assert client.get_uris("next_up", count=1)[0] in {f"t{number}" for number in range(25, 30)}


def test_a_play_that_started_in_private_mode_creates_no_placeholder(client, engine):
    engine.history.set_private(True)
    play = {"uri": "secret", "started_at": time.time()}
    engine.history.set_private(False)
    assert client.call_method("log_plays", plays=[play]) == {"plays": 0, "unknown_tracks": 0}
    assert not engine.tracks.get_ids_by_uri(["secret"])


NON_CANONICAL_URI = "file:///m/Don't%20Go%20(Live).mp3"


def add_scanned_track(engine):
    tags = {path_to_uri("/m/Don't Go (Live).mp3"): Tags("Don't Go", "Ash", duration=200)}
    return [*engine.tracks.save_tracks(tags, Origin.FILE).values()]


def test_a_scanned_file_matches_any_percent_encoding(client, engine):
    scanned_ids = add_scanned_track(engine)
    play = {"uri": NON_CANONICAL_URI, "started_at": START_TIME}
    assert client.call_method("log_plays", plays=[play]) == {"plays": 1, "unknown_tracks": 0}
    assert [entry.track.id for entry in engine.history.get_page(0, 9)] == scanned_ids
    assert NON_CANONICAL_URI in client.get_uris("continue_playlist", tracks=["t1"], count=99)
    assert len(client.get_uris("continue_playlist", tracks=[NON_CANONICAL_URI], count=99)) == 30


def test_a_host_track_retains_its_uri_and_merges_with_the_scanned_file(client, engine):
    track = {"uri": NON_CANONICAL_URI, "title": "Other tags"}
    client.call_method("add_tracks", tracks=[track])
    assert NON_CANONICAL_URI in RpcClient(engine).get_uris("next_up", count=99, rules=False)
    client.call_method("log_plays", plays=[{"uri": NON_CANONICAL_URI, "started_at": START_TIME}])
    scanned_ids = add_scanned_track(engine)
    client.call_method("add_tracks", tracks=[track])
    assert [entry.track.id for entry in engine.history.get_page(0, 9)] == scanned_ids
    assert len(engine.tracks.get_all_tracks()) == 31


@pytest.mark.parametrize("rules", [True, False])
def test_mpd_tracks_are_not_recommended(client, engine, rules):
    engine.tracks.save_tracks({"mpd:far.flac": Tags("Far", "Ash", duration=200)}, Origin.MPD)
    assert "mpd:far.flac" not in client.get_uris("next_up", count=31, rules=rules)
    assert "mpd:far.flac" not in client.get_uris(
        "continue_playlist", tracks=[], count=31, rules=rules
    )


def test_a_track_can_be_excluded_from_one_playlist(client):
    client.call_method("add_playlists", playlists=[{"name": "Rain", "tracks": ["t1"]}])
    client.call_method("give_feedback", uri="t2", kind="not-for-playlist", playlist="Rain")
    assert "t2" not in client.get_uris(
        "continue_playlist", tracks=["t1"], count=99, playlist="Rain"
    )
    assert "t2" in client.get_uris("continue_playlist", tracks=["t1"], count=99, playlist="Sun")


def test_playlists_are_replaced_by_name_and_owner(client, engine):
    for owner in ({}, {}, {"owner": None}, {"owner": "u2"}):
        client.call_method(
            "add_playlists", playlists=[{"name": "Rain", "tracks": ["t1", "t2", "t3"], **owner}]
        )
    assert len(engine.playlists.list_playlists()) == 3
    assert client.get_uris("continue_playlist", tracks=["t1", "t2"], count=1) == ["t3"]


def test_feedback_track_removal_and_the_dial_take_effect(client):
    feedback = client.call_method("give_feedback", uri="t4", kind="never")
    client.call_method("remove_tracks", tracks=["t5"])
    assert not {"t4", "t5"} & set(client.get_uris("next_up", count=99))
    assert client.call_method("undo_feedback", **feedback) == {"undone": True}
    assert "t4" in client.get_uris("next_up", count=29)
    assert (
        client.call_method("set_dial", dial=1)
        == client.call_method("set_dial")
        == {"dial": 1, "albums": False}
    )


def test_next_up_excludes_the_playing_and_queued_tracks(client):
    playing = {"uri": "t0", "started_at": START_TIME}
    uris = client.get_uris("next_up", count=10, playing=playing, queued=["t1", "t2"])
    assert len(uris) == 10
    assert not {"t0", "t1", "t2"} & set(uris)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{", -32700),
        (b'{"method": "\xff"}', -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b"3", -32600),
        (b'{"id": 1, "method": "train"}', -32600),
        (b'{"jsonrpc": "2.0", "id": [], "method": "train"}', -32600),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "dance"}', -32601),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "next_up", "params": [3]}', -32602),
    ],
)
def test_an_invalid_message_returns_its_error_code_and_the_server_continues(client, line, code):
    error_response, next_response = client.send_bytes(
        line + b'\n\n{"jsonrpc": "2.0", "id": "x", "method": "set_dial"}\r\n'
    )
    assert error_response["error"]["code"] == code
    assert next_response["id"] == "x"
    assert "result" in next_response


@pytest.mark.parametrize(
    ("method", "params", "expected_text"),
    [
        ("next_up", {}, "count"),
        ("next_up", {"count": -1}, "count"),
        ("next_up", {"count": 1, "model": "oracle"}, "oracle"),
        ("train", {"model": "oracle"}, "oracle"),
        (
            "log_plays",
            {"plays": [*make_plays([1]), {"uri": "t2", "started_at": START_TIME * 1000}]},
            "[1]",
        ),
        ("log_plays", {"plays": [{"uri": "t2", "started_at": START_TIME, "playd": 3}]}, "playd"),
        ("add_tracks", {"tracks": [{"uri": "new", "title": "New"}, {"uri": "x"}]}, "title"),
        ("give_feedback", {"uri": "nowhere", "kind": "never"}, "nowhere"),
        ("give_feedback", {"uri": "t1", "kind": "not-for-playlist", "playlist": "Hail"}, "Hail"),
        ("set_dial", {"dial": 2}, "dial"),
    ],
)
def test_invalid_parameters_are_named_in_the_error_and_change_nothing(
    client, engine, method, params, expected_text
):
    revisions = engine.get_revisions()
    error = client.send_request(method, params)["error"]
    assert error["code"] == -32602
    assert expected_text in error["message"]
    assert engine.get_revisions() == revisions


def test_a_batch_has_responses_only_for_non_notifications(client):
    notification = {"jsonrpc": "2.0", "method": "set_dial", "params": {"dial": 0}}
    assert (
        client.send_bytes(json.dumps(notification).encode())
        == client.send_bytes(json.dumps([notification]).encode())
        == []
    )
    request = {"jsonrpc": "2.0", "id": None, "method": "set_dial"}
    ((response, error_response),) = client.send_bytes(
        json.dumps([notification, request, 1]).encode()
    )
    assert response["result"]["dial"] == 0
    assert error_response["error"]["code"] == -32600


def test_a_line_over_the_size_limit_is_rejected(client, monkeypatch):
    monkeypatch.setattr(rpc, "MAX_LINE_BYTES", 100)
    oversized_response, next_response = client.send_bytes(b" " * 5000 + b"1\n{}\n")
    assert "at most" in oversized_response["error"]["message"]
    assert "jsonrpc" in next_response["error"]["message"]


NAMES = st.sampled_from(["t1", "t2", "", "\0", "file:///a%FF", "placeholder:\n", "'"]) | st.text()
NUMBERS = st.sampled_from([0, 1, 3e10, 1e-320, 1e300, -1, 2**70]) | st.integers(0, 40)
HOST_TRACKS = st.fixed_dictionaries(
    {"uri": NAMES, "title": NAMES}, optional={"artist": NAMES, "duration": NUMBERS}
)
HOST_PLAYS = st.fixed_dictionaries(
    {"uri": NAMES, "started_at": NUMBERS}, optional={"played": NUMBERS}
)
OPTIONAL_PARAMS = {"at": NUMBERS, "rules": st.booleans(), "model": st.sampled_from(MODEL_NAMES)}
HOST_PLAYLISTS = st.fixed_dictionaries(
    {"name": NAMES, "tracks": st.lists(NAMES)}, optional={"owner": NAMES}
)
REQUESTS = {
    "add_tracks": st.fixed_dictionaries({"tracks": st.lists(HOST_TRACKS)}),
    "remove_tracks": st.fixed_dictionaries({"tracks": st.lists(NAMES)}),
    "add_playlists": st.fixed_dictionaries({"playlists": st.lists(HOST_PLAYLISTS)}),
    "log_plays": st.fixed_dictionaries({"plays": st.lists(HOST_PLAYS)}),
    "next_up": st.fixed_dictionaries(
        {"count": NUMBERS}, optional=OPTIONAL_PARAMS | {"playing": HOST_PLAYS}
    ),
    "continue_playlist": st.fixed_dictionaries(
        {"count": NUMBERS, "tracks": st.lists(NAMES)}, optional=OPTIONAL_PARAMS
    ),
    "give_feedback": st.fixed_dictionaries(
        {"uri": NAMES, "kind": st.sampled_from(["more", "never-artist"])}
    ),
}


@given(
    st.lists(
        st.one_of(*(st.tuples(st.just(name), params) for name, params in REQUESTS.items())),
        max_size=6,
    )
)
def test_no_generated_request_causes_an_internal_error(client, requests):
    for method, params in requests:
        response = client.send_request(method, params)
        assert "result" in response or response["error"]["code"] == -32602, response


@given(st.binary() | st.text('[]{}",:\\u0d8 e-19\n').map(str.encode))
def test_arbitrary_bytes_produce_only_parse_and_request_errors(client, data):
    for response in client.send_bytes(data):
        for item in response if isinstance(response, list) else [response]:
            assert item["error"]["code"] in (-32700, -32600)


def test_mixes_radio_paths_and_ratings_use_the_hosts_uris(client):
    tracks = [track | {"genre": ("Jazz", "Metal")[n % 2]} for n, track in enumerate(TRACKS)]
    client.call_method("add_tracks", tracks=tracks)
    jazz = {track["uri"] for track in tracks[::2]}
    assert set(client.get_uris("mix", count=99, tracks=["t0"])) == jazz
    assert client.call_method("set_rating", uri="t3", rating=5) == {"rating": 5}
    assert client.get_uris("mix", count=9, min_rating=5) == ["t3"]
    assert client.call_method("set_radio", genres=["Jazz"]) == {"genres": ["Jazz"]}
    assert len(jazz.intersection(client.get_uris("next_up", count=10))) == 10
    assert len(jazz.intersection(client.get_uris("suggest", count=10))) == 10
    assert client.call_method("set_radio") == {}
    assert not set(client.get_uris("next_up", count=20)) <= jazz
    path = client.get_uris("find_path", start="t0", end="t2", count=4)
    assert (len(jazz.intersection(path)), path[0], path[-1]) == (4, "t0", "t2")
    picks = client.call_method("reorder_tracks", tracks=["t0", "t1", "t2", "t3"])
    assert [pick["uri"] for pick in picks][:2] == ["t0", "t2"]
    mixes = client.call_method("get_mixes", at=START_TIME)
    assert mixes[-1]["name"] == "Unplayed for you"
    assert set(mixes[-1]["tracks"]) == {track["uri"] for track in tracks} - {"t3"}


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("mix", {"count": 5, "tracks": ["unknown"]}),
        ("mix", {"count": 5, "energy": "loud"}),
        ("set_radio", {"genres": ["Polka"]}),
        ("find_path", {"start": "t0", "end": "t1", "count": 1}),
        ("reorder_tracks", {"tracks": ["t0", "unknown"]}),
        ("set_rating", {"uri": "t0", "rating": 6}),
    ],
)
def test_an_invalid_request_for_music_is_rejected(client, method, params):
    assert client.send_request(method, params)["error"]["code"] == -32602
