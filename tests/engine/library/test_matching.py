import pytest

from engine.library.track import Origin, Tags
from engine.library.track_reference import TrackReference
from engine.parsing.uris import path_to_uri

LIBRARY = {
    "Glass Otters/Harbour/01.flac": Tags("Low Tide", "Glass Otters", "Harbour", duration=201),
    "Glass Otters/Best Of/CD1/07.flac": Tags("Low Tide", "Glass Otters", "Best Of", duration=201),
    "Glass Otters/Harbour/02.flac": Tags("Intro", "Glass Otters", "Harbour"),
    "Glass Otters/Pier/02.flac": Tags("Intro", "Glass Otters", "Pier"),
    "Ash/Bay/Cre\u0300me.mp3": Tags("Crème", "Ash & Elm", "Bay", duration=100),
    "Ash/Bay/Salt + Smoke.mp3": Tags("Salt + Smoke", "Ash; Mira", "Bay"),
    "Ash/Bay/100%25 Rain.mp3": Tags("Literal", "Ash", "Bay"),
    "Ash/Bay/100% Rain.mp3": Tags("Decoded", "Ash", "Bay"),
    "Ash/Bay/Caf\udce9.mp3": Tags("Old name", "Ash", "Bay"),
}
HARBOUR, BEST_OF, INTRO, PIER_INTRO, CREME, SALT, LITERAL, DECODED, OLD_NAME = LIBRARY


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (TrackReference(location="file:///m/Glass%20Otters/Harbour/01.flac"), HARBOUR),
        (
            TrackReference(location="file://localhost/E:/Music/Glass%20Otters/Harbour/01.flac"),
            HARBOUR,
        ),
        (TrackReference(location="file:///m/Glass Otters/Harbour/01.flac"), HARBOUR),
        (TrackReference(location="E:\\Music\\glass otters\\HARBOUR\\01.mp3"), HARBOUR),
        (
            TrackReference(location="..\\Harbour\\01.flac", base="file:///m/Glass%20Otters/Pier"),
            HARBOUR,
        ),
        (TrackReference(location="mpd:Glass%20Otters/Pier/02.flac"), PIER_INTRO),
        (TrackReference(location="/else/Bay/Cr\u00e8me.mp3"), CREME),
        (TrackReference(location="Salt + Smoke.mp3"), SALT),
        (TrackReference(location="/m/Ash/Bay/100%25 Rain.mp3"), LITERAL),
        (TrackReference(location="file:///m/Ash/Bay/100%25%20Rain.mp3"), DECODED),
        (TrackReference(location="/m/Ash/Bay/100% Rain.mp3"), DECODED),
        (TrackReference(location="Ash/Bay/Café.mp3"), OLD_NAME),
        (TrackReference(location="D:\\Glass Otters\\Harbour\\01 - Low Tide.mp3"), HARBOUR),
        (TrackReference(location="/else/Elm/Meadow/01.flac"), None),
        (TrackReference(location="/else/Elm/Best Of/CD1/07.flac"), None),
        (TrackReference(location="/else/Oak/Hill/Salt + Smoke.mp3"), None),
        (TrackReference(location="/else/Oak/Harbour/01.flac"), None),
        (TrackReference("Oak", "Acorn", location="/else/Harbour/01.flac"), None),
        (TrackReference(location="02.flac"), None),
        (TrackReference(location="CD1/07.flac"), None),
        (TrackReference(location="https://radio.example/Harbour/01.flac"), None),
        (TrackReference("GLASS OTTERS", "Low Tide - Remastered 2011"), HARBOUR),
        (TrackReference("Glass Otters", "Low Tide", "Best Of (Deluxe Edition)"), BEST_OF),
        (TrackReference("Glass Otters", "Low Tide", location="/gone/x.mp3"), HARBOUR),
        (TrackReference("Glass Otters", "Low Tide (Live)"), None),
        (TrackReference("Oak", "Low Tide"), None),
        (TrackReference("Oak", "Low Tide", "Harbour"), None),
        (TrackReference("Oak feat. Glass Otters", "Low Tide"), None),
        (TrackReference(title="Low Tide"), None),
        (TrackReference("Glass Otters", "Intro", "Pier"), PIER_INTRO),
        (TrackReference("Glass Otters", "Intro", "Dunes"), None),
        (TrackReference("Glass Otters", "Intro"), None),
        (TrackReference("Ash", "Creme"), CREME),
        (TrackReference("Elm, Ash", "Creme"), CREME),
        (TrackReference("Ash", "Creme", duration=300), None),
        (TrackReference("Ash & Oak", "Creme"), None),
        (TrackReference("Mira", "Salt & Smoke"), SALT),
        (TrackReference(), None),
    ],
)
def test_reference_resolves_to_the_expected_track(engine, reference, expected):
    track_ids = engine.tracks.save_tracks(
        {path_to_uri(f"/m/{path}"): tags for path, tags in LIBRARY.items()}, Origin.FILE
    )
    assert engine.matcher.find_track_id(reference) == track_ids.get(path_to_uri(f"/m/{expected}"))


def test_an_available_copy_is_preferred(engine):
    tags = Tags("Low Tide", "Ash")
    unavailable_id, available_id = engine.tracks.save_tracks(
        {"a": tags, "b": tags}, Origin.HOST
    ).values()
    engine.tracks.mark_unavailable([unavailable_id])
    assert engine.matcher.find_track_id(TrackReference("Ash", "Low Tide")) == available_id
