import pytest
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.library.track_reference import TrackReference
from engine.playlists.playlist import Playlist
from tests.support.library import add_tracks, make_unrelated_tags


def test_edited_playlist_can_be_deleted_and_restored(engine):
    a, b = add_tracks(engine, make_unrelated_tags(2))
    playlists = engine.playlists
    unknown = TrackReference("Ash", "Low Tide")
    rain = playlists.create_playlist("Rain", [a, unknown])
    playlists.replace_entries(rain, [unknown, b, a, b])
    playlists.rename_playlist(rain, "Été")

    deleted = playlists.delete_playlist(rain)
    assert playlists.list_playlists() == []
    with pytest.raises(BadInputError, match="no longer exists"):
        playlists.append_entries(rain, [a])
    playlists.restore_playlist(deleted)
    assert playlists.find_by_label("ete") == playlists.get_playlist(rain) == deleted
    assert deleted.entries == [unknown, b, a, b]


def test_reference_resolves_at_its_index_when_track_is_added(engine):
    rain = engine.playlists.create_playlist(
        "Rain", [TrackReference("Artist 1", "Song 1"), TrackReference("A", "B")]
    )
    _, second = add_tracks(engine, make_unrelated_tags(2))
    assert engine.playlists.get_playlist(rain).entries == [second, TrackReference("A", "B")]


def test_mirror_update_preserves_user_edits(engine):
    a, b, c = add_tracks(engine, make_unrelated_tags(3))
    playlists = engine.playlists
    rain = playlists.mirror_playlist("mpd:Rain", "Rain", [a])
    playlists.append_entries(rain, [b])

    revisions = engine.get_revisions()
    assert playlists.mirror_playlist("mpd:Rain", "Rain", [a]) == rain
    assert (playlists.get_playlist(rain).entries, engine.get_revisions()) == ([a, b], revisions)

    assert playlists.mirror_playlist("mpd:Rain", "Rain", [c]) == rain
    assert {p.name: p.entries for p in playlists.list_playlists()} == {
        "Rain": [c],
        "Rain (edited)": [a, b],
    }

    playlists.append_entries(rain, [a])
    playlists.stop_mirroring("mpd:Rain")
    assert playlists.get_playlist(rain).entries == [c, a]


def test_duplicate_names_get_unique_labels(engine):
    playlists = engine.playlists
    ids = [playlists.create_playlist(name) for name in ("Mix", "Mix", "Mix (2)")]
    assert [*playlists.get_labels().values()] == ["Mix", "Mix (3)", "Mix (2)"]
    assert [playlists.find_by_label(label).id for label in playlists.get_labels().values()] == ids


MISSING_ENTRY = TrackReference("Ash", "Low Tide", "Bay", "x/1 a.mp3", 200.4, "file:///m")


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("extension", ["m3u8", "xspf", "csv"])
def test_export_with_missing_entries_is_a_duplicate(engine, tmp_path, extension, relative):
    entries = [MISSING_ENTRY, TrackReference("Elm", "Gull")]
    playlist_id = engine.playlists.create_playlist("Rain", entries)
    path = tmp_path / f"Rain.{extension}"
    engine.exporter.write_playlist(entries, path, "Rain", relative=relative)

    exported = engine.playlists.read_playlist_file(path)
    assert (
        engine.playlists.find_duplicate(path.as_uri(), exported, among_files=False).id
        == playlist_id
    )


@pytest.mark.parametrize("among_files", [False, True])
def test_playlist_that_differs_is_not_a_duplicate(engine, tmp_path, among_files):
    (tmp_path / "x").mkdir()
    (tmp_path / MISSING_ENTRY.location).touch()
    first_id, second_id = add_tracks(engine, make_unrelated_tags(2))
    entries = [first_id, MISSING_ENTRY]
    if among_files:
        playlist_id = engine.playlists.mirror_playlist("file:///m/Rain.m3u", "Rain", entries)
    else:
        playlist_id = engine.playlists.create_playlist("Rain", entries)

    def find_duplicate(playlist):
        return engine.playlists.find_duplicate(
            "file:///n/Rain.m3u", playlist, among_files=among_files
        )

    assert find_duplicate(Playlist("Rain", entries)).id == playlist_id
    changes = {
        "title": "Gull",
        "album": "Port",
        "location": "x/2.mp3",
        "duration": 90,
        "base": tmp_path.as_uri(),
    }
    different_playlists = [
        Playlist("Storm", entries),
        Playlist("Rain", entries, owner="guest"),
        Playlist("Rain", entries[:1]),
        Playlist("Rain", entries[::-1]),
        Playlist("Rain", [second_id, MISSING_ENTRY]),
        *(
            Playlist("Rain", [first_id, replace(MISSING_ENTRY, **{field: value})])
            for field, value in changes.items()
        ),
    ]
    assert [playlist for playlist in different_playlists if find_duplicate(playlist)] == []
