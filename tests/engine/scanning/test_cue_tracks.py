"""Cue sheets from the scan to the stored tracks, their history and playlists."""

import shutil

import mutagen
import pytest
from mutagen import flac

from engine.errors import CancelledError
from engine.library.track_reference import TrackReference
from engine.library.types import SearchQuery
from engine.parsing.uris import path_to_uri
from tests.support.audio import SAMPLE_RATE, write_audio
from tests.support.cue_sheets import (
    TITLES,
    format_sheet,
    get_available_tracks,
    write_cue_album,
    write_image,
)
from tests.support.scanned_library import get_played_uris, get_track_by_path, record_play

STARTS = dict(zip(TITLES, (0, 4, 8), strict=True))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "music").mkdir()
    return tmp_path / "music"


def scan_titles(engine, root):
    assert engine.scanner.scan_directories([root]).problems == []
    return list(get_available_tracks(engine))


def get_ids_by_title(engine):
    return {title: track.id for title, track in get_available_tracks(engine).items()}


@pytest.mark.parametrize("min_files_for_pool", [1, 1000])
def test_sheet_divides_its_file_into_searchable_tracks(
    engine, root, monkeypatch, min_files_for_pool
):
    monkeypatch.setattr("engine.scanning.workers.MIN_FILES_FOR_POOL", min_files_for_pool)
    image_path, _ = write_cue_album(root)
    report = engine.scanner.scan_directories([root])

    tracks = get_available_tracks(engine)
    uri = path_to_uri(image_path)
    assert (report.tracks, report.added) == (3, 3)
    assert [each.uri for each in tracks.values()] == [f"{uri}#t={t}" for t in ("0,4", "4,8", "8")]
    tags = tracks["Harbour"].tags
    assert (tags.artist, tags.album, tags.genre, tags.year) == ("Ash", "Harbour", "Folk", 1999)
    assert (tags.number, tags.duration, tags.whole_album) == (3, 4, False)
    assert list(engine.search.find_track_ids(SearchQuery(text="gull"))) == [tracks["Gull"].id]
    assert engine.scanner.scan_directories().summary == "3 tracks: nothing changed"


@pytest.mark.parametrize(
    ("sheet_name", "file_line", "image_name"),
    [
        ("a.cue", "RIP.wav", "rip.flac"),
        ("a.CUE", r"D:\Rips\rip.ape", "rip.flac"),
        ("a.cue", r"cd1\rip.wav", "CD1/rip.flac"),
        ("Sheets/a.cue", "../rip.flac", "rip.flac"),
        ("Vol. 2.cue", "CDImage.wav", "Vol. 2.flac"),
        ("rip.flac.cue", "CDImage.wav", "rip.flac"),
    ],
)
def test_file_line_need_not_be_exact(engine, root, sheet_name, file_line, image_name):
    write_image(root / image_name)
    write_audio(root / "bonus.flac", title="Bonus", track=9)
    engine.scanner.scan_directories([root])
    (root / sheet_name).parent.mkdir(exist_ok=True)
    (root / sheet_name).write_text(format_sheet(STARTS, file_line))
    assert scan_titles(engine, root) == [*TITLES, "Bonus"]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("utf-8-sig", "Marée"),
        ("utf-16", "Marée"),
        ("cp1252", "Marée d'été"),
        ("cp1251", "Тихая гавань"),
        ("shift_jis", "静かな港のあかり"),
    ],
)
def test_encoding_is_detected(engine, root, encoding, title):
    write_image(root / "rip.flac")
    (root / "a.cue").write_text(format_sheet({title: 0, "Gull": 4}, f"{title}.wav"), encoding)
    assert scan_titles(engine, root) == [title, "Gull"]


def test_sheet_with_several_files_has_a_disc_for_each_numbering(engine, root):
    write_image(root / "a.flac")
    write_image(root / "b.wav")
    second_disc = format_sheet({"Kite": 0, "Buoy": 5}, "b.wav").partition("FILE")[2]
    (root / "set.cue").write_text(format_sheet(STARTS, "a.wav") + "FILE" + second_disc)

    assert scan_titles(engine, root) == [*TITLES, "Kite", "Buoy"]
    tags = get_available_tracks(engine)["Buoy"].tags
    assert (tags.disc, tags.number, tags.duration) == (2, 2, 7)


def test_file_with_one_track_stays_whole_and_gains_missing_tags(engine, root):
    first = write_audio(root / "01.flac", 2, title="Own Title")
    second = write_audio(root / "02.flac")
    # The pregap of track 2 is at the end of the first file.
    rest = 'TRACK 02 AUDIO\nTITLE Gull\nINDEX 00 00:01:00\nFILE "02.wav" WAVE\nINDEX 01 00:00:00'
    (root / "a.cue").write_text(format_sheet({"Low Tide": 0}, "01.wav") + rest)

    assert scan_titles(engine, root) == ["Own Title", "Gull"]
    assert get_track_by_path(engine, first).tags.duration == 2
    assert get_track_by_path(engine, second).tags.artist == "Ash"


@pytest.mark.parametrize("extension", ["flac", "wv"])
def test_embedded_sheet_is_used_unless_there_is_an_external_one(engine, root, extension):
    file = mutagen.File(write_image(root / f"rip.{extension}", rg_track_gain=-4))
    file["Cuesheet"] = "REM padding\n" * 200 + format_sheet(STARTS, "CDImage.wav")
    file["CUE_TRACK02_RATING"] = "4"
    file.save()
    assert scan_titles(engine, root) == list(TITLES)
    tags = [track.tags for track in get_available_tracks(engine).values()]
    assert [(each.rating, each.gain) for each in tags] == [(None, -4), (4, -4), (None, -4)]

    (root / "rip.cue").write_text(format_sheet({"Kite": 0, "Buoy": 6}))
    assert scan_titles(engine, root) == ["Kite", "Buoy"]


def test_flac_block_gives_numbered_tracks(engine, root):
    file = flac.FLAC(write_image(root / "rip.flac", artist="Ash", title="Harbour"))
    sheet = flac.CueSheet(bytes(396))
    for number, start, offsets in ((1, 0, {1: 0}), (2, 3, {0: 0, 1: 1}), (170, 12, {})):
        track = flac.CueSheetTrack(number, start * SAMPLE_RATE, b"")
        track.indexes = [flac.CueSheetTrackIndex(i, t * SAMPLE_RATE) for i, t in offsets.items()]
        sheet.tracks.append(track)
    file.metadata_blocks.append(sheet)
    file.save()

    assert scan_titles(engine, root) == ["Track 01", "Track 02"]
    tags = get_available_tracks(engine)["Track 02"].tags
    assert (tags.artist, tags.album, tags.duration) == ("Ash", "Harbour", 8)


def test_sheets_left_over_from_splitting_are_ignored(engine, root):
    for number, title in enumerate(TITLES, 1):
        file = flac.FLAC(write_audio(root / f"{title}.flac", 5, title=title, track=number))
        file["cuesheet"] = format_sheet(STARTS)
        file.save()
    (root / "Album.cue").write_text(format_sheet(STARTS))
    assert scan_titles(engine, root) == list(TITLES)


@pytest.mark.parametrize(
    ("sheet", "file_name", "reason"),
    [
        (format_sheet({"A": 0, "B": 30}), "rip.flac", "track 2 starts at 30.0 s"),
        (format_sheet({"A": 5, "B": 1}), "a.cue", "track 2 does not start after"),
        (format_sheet(STARTS, "disc.bin"), "a.cue", "'disc.bin' matches no"),
    ],
    ids=["too long", "unordered", "no file"],
)
def test_unusable_sheet_is_reported_and_leaves_the_file_whole(
    engine, root, sheet, file_name, reason
):
    write_image(root / "rip.flac")
    write_audio(root / "bonus.flac")
    (root / "a.cue").write_text(sheet)
    report = engine.scanner.scan_directories([root])
    (problem,) = report.problems
    assert (report.tracks, problem.path.name) == (2, file_name)
    assert reason in problem.reason

    (root / "a.cue").write_text(format_sheet(STARTS))
    assert len(scan_titles(engine, root)) == 4


@pytest.mark.parametrize(
    ("starts", "new_title"),
    [
        ({"Low Tide": 0, "Tern": 4, "Harbour": 8}, "Tern"),
        ({"Low Tide": 0, "Tern": 5, "Harbour": 9}, "Tern"),
        ({"Low Tide": 0, "Gull": 9, "Harbour": 11}, "Gull"),
        ({"Intro": 0, "Low Tide": 1, "Gull": 4, "Kite": 5, "Harbour": 8}, "Gull"),
        ({"Gull": 0, "Low Tide": 4, "Harbour": 8}, "Low Tide"),
    ],
)
def test_history_follows_an_edited_sheet(engine, root, starts, new_title):
    _, sheet_path = write_cue_album(root)
    engine.scanner.scan_directories([root])
    record_play(engine, get_ids_by_title(engine)["Gull"])
    sheet_path.write_text(format_sheet(starts))

    assert scan_titles(engine, root) == list(starts)
    assert get_played_uris(engine) == [get_available_tracks(engine)[new_title].uri]
    assert len(engine.tracks.get_all_tracks()) == len(starts)


def test_tracks_survive_a_move_a_deleted_sheet_and_a_prune(engine, root):
    write_cue_album(root / "old")
    engine.scanner.scan_directories([root])
    track_ids = get_ids_by_title(engine)
    record_play(engine, track_ids["Gull"])

    (root / "old").rename(root / "new")
    assert engine.scanner.scan_directories().moved == 3
    assert get_ids_by_title(engine) == track_ids

    shutil.move(root / "new/Harbour.cue", root.parent)
    assert engine.scanner.scan_directories().missing == 3
    engine.scanner.hide_missing_tracks()
    (root / "new/rip.flac").touch()
    assert scan_titles(engine, root) == ["rip"]

    shutil.move(root.parent / "Harbour.cue", root / "new")
    engine.scanner.scan_directories()
    assert get_ids_by_title(engine) == track_ids
    assert get_played_uris(engine) == [path_to_uri(root / "new/rip.flac") + "#t=4,8"]

    (root / "new/rip.flac").unlink()
    assert engine.scanner.scan_directories().tracks == 0


def test_deleted_sheet_is_followed_after_an_interrupted_scan(engine, root, monkeypatch):
    _, sheet_path = write_cue_album(root)
    engine.scanner.scan_directories([root])
    sheet_path.unlink()

    def cancel_reading(request):
        raise CancelledError

    with monkeypatch.context() as patch, pytest.raises(CancelledError):
        patch.setattr("engine.scanning.workers.read_metadata", cancel_reading)
        engine.scanner.scan_directories()
    assert scan_titles(engine, root) == ["rip"]


def test_history_moves_to_the_files_into_which_an_image_is_split(engine, root):
    image_path, _ = write_cue_album(root)
    engine.scanner.scan_directories([root])
    record_play(engine, get_ids_by_title(engine)["Gull"])
    image_path.unlink()
    for number, title in enumerate(TITLES, 1):
        names = {"title": title, "artist": "Ash", "album": "Harbour"}
        write_audio(root / f"{number}.flac", 4, track=number, **names)

    assert scan_titles(engine, root) == list(TITLES)
    assert get_played_uris(engine) == [path_to_uri(root / "2.flac")]


def test_whole_file_keeps_its_plays_and_playlists_gain_its_tracks(engine, root):
    image_path = write_image(root / "rip.flac", title="Harbour", artist="Ash", album="Harbour")
    engine.scanner.scan_directories([root])
    whole_id = get_track_by_path(engine, image_path).id
    record_play(engine, whole_id)
    playlist_id = engine.playlists.create_playlist("Mine", [whole_id])

    (root / "rip.cue").write_text(format_sheet(STARTS))
    (root / "Rip.m3u").write_text("#EXTM3U\n#EXTINF:12,Ash - Harbour\nrip.flac\nrip.flac\n")
    assert scan_titles(engine, root) == list(TITLES)
    track_ids = list(get_ids_by_title(engine).values())
    assert len(engine.tracks.get_all_tracks()) == 3
    assert engine.playlists.get_playlist(playlist_id).entries == track_ids
    assert engine.playlists.find_by_label("Rip").entries == track_ids * 2
    assert engine.matcher.find_file_tracks([image_path]) == {image_path: track_ids}
    assert get_played_uris(engine) == [path_to_uri(image_path)]

    (root / "rip.cue").unlink()
    engine.scanner.scan_directories()
    assert get_ids_by_title(engine) == {"Harbour": whole_id}


def test_references_match_by_range_or_by_tags(engine, root):
    image_path, _ = write_cue_album(root / "Ash/Harbour")
    single_path = write_audio(root / "single.flac", 4, title="Kite")
    engine.scanner.scan_directories([root])
    track_ids = get_ids_by_title(engine)
    references = [
        TrackReference(location=f"{path_to_uri(image_path)}#t=4.4,8"),
        TrackReference(location=r"E:\Ash\Harbour\rip.ape#t=8"),
        TrackReference("Ash", "Low Tide", location=str(image_path)),
        TrackReference(location=f"{single_path}#t=1"),
        unknown := TrackReference(location=f"{image_path}#t=2,6"),
    ]
    expected = [track_ids[title] for title in ("Gull", "Harbour", "Low Tide", "Kite")]
    assert engine.playlists.resolve_entries(references) == [*expected, unknown]


@pytest.mark.parametrize(("start", "hidden_titles"), [(10, []), (11, ["Hidden track"])])
def test_audio_before_the_first_track_is_a_track_if_longer_than_a_pregap(
    engine, root, start, hidden_titles
):
    write_image(root / "rip.flac", track_seconds=6)
    (root / "rip.cue").write_text(format_sheet({"Gull": start, "Harbour": 15}))

    assert scan_titles(engine, root) == [*hidden_titles, "Gull", "Harbour"]
    tags = next(iter(get_available_tracks(engine).values())).tags
    assert (tags.artist, tags.album, tags.year) == ("Ash", "Harbour", 1999)
    assert tags.duration == (start if hidden_titles else 15 - start)
