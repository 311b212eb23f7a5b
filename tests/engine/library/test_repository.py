from engine.library.track import Origin, Tags
from engine.library.track_reference import TrackReference
from engine.store.types import Topic
from tests.support.scanned_library import get_played_uris, record_play


def test_placeholders_are_merged_when_their_song_is_added(engine):
    references = [
        TrackReference("Ash", "Low Tide - 2011 Remaster"),
        TrackReference("ASH", "Low Tide"),
        TrackReference(location="E:\\Music\\Elm\\Bay\\03.mp3"),
        TrackReference("Ash", "Low Tide (Live)"),
    ]
    placeholder_ids = engine.tracks.create_placeholders(references)
    for reference in references:
        record_play(engine, placeholder_ids[reference])
    assert len(set(placeholder_ids.values())) == 3
    assert engine.tracks.get_all_tracks() == []
    assert engine.matcher.find_track_ids(references) == {}

    generation = engine.store.get_revisions()[Topic.GENERATION]
    files = {"file:///a.mp3": Tags("Low Tide", "Ash"), "file:///Elm/Bay/03.mp3": Tags("Gull")}
    track_ids = engine.tracks.save_tracks(files, Origin.FILE)
    assert get_played_uris(engine)[:3] == [
        "file:///a.mp3",
        "file:///a.mp3",
        "file:///Elm/Bay/03.mp3",
    ]
    assert get_played_uris(engine)[3].startswith("placeholder:")
    assert engine.store.get_revisions()[Topic.GENERATION] > generation
    assert engine.tracks.resolve_merged_ids([placeholder_ids[references[0]]]) == [
        track_ids["file:///a.mp3"]
    ]


def test_deleting_unused_placeholders_deletes_their_names(engine):
    _, played_id = engine.tracks.create_placeholders(
        [TrackReference("Oak", "Secret"), TrackReference("Ash", "Gull")]
    ).values()
    record_play(engine, played_id)
    engine.tracks.delete_unused_placeholders(range(100))

    with engine.store.read_transaction() as db:
        dump = "".join(db.iterdump()).lower()
    assert "gull" in dump
    assert "secret" not in dump
    assert "oak" not in dump


def test_origin_precedence_decides_whether_a_track_is_overwritten(engine):
    def save_title(title, origin):
        (track_id,) = engine.tracks.save_tracks({"file:///a": Tags(title)}, origin).values()
        return track_id, engine.tracks.get_tracks([track_id])[track_id].tags.title

    origins = (Origin.PLACEHOLDER, Origin.HOST, Origin.PLACEHOLDER, Origin.FILE, Origin.HOST)
    assert [save_title(origin.value, origin) for origin in origins] == [
        (1, title) for title in ("placeholder", "host", "host", "file", "file")
    ]


def test_merging_moves_every_reference(engine):
    a, b, c = engine.tracks.save_tracks(dict.fromkeys("abc", Tags("x")), Origin.HOST).values()
    playlist = engine.playlists.create_playlist("Rain", [a, b, c])
    record_play(engine, a)
    engine.tracks.merge_tracks({a: b, b: c})
    engine.playlists.append_entries(playlist, [a])

    assert engine.playlists.get_playlist(playlist).entries == [c] * 4
    assert (
        get_played_uris(engine) == [track.uri for track in engine.tracks.get_all_tracks()] == ["c"]
    )
