"""Generate docs/screenshot.png from a synthetic library in a temporary data directory.

.venv/bin/python -m scripts.screenshot
"""

import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QPen
from PySide6.QtWidgets import QApplication

from engine.engine import Engine
from engine.history.play import EndReason, Play, SelectionSource
from engine.recommend.types import LOVE_STARS, Energy, MixRequest
from tests.support.audio import SAMPLE_RATE, write_audio, write_tags
from ui.desktop.services.app_context import AppContext
from ui.desktop.shell.lifecycle import WindowLifecycle
from ui.desktop.shell.window import MainWindow
from ui.desktop.widgets.theme import apply_theme

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "screenshot.png"
ALBUMS = {
    ("Glass Otters", "Harbour", "Folk"): "Low Tide/Salt and Smoke/Undertow/Mooring Lights/Slipway",
    ("Café Brume", "Été lent", "Jazz"): "Fenêtre sur mer/Givre/Dernier tram/Écume/Rue basse",
    ("Mira Voss", "Copper Wires", "Electronic"): "Night Shift/Ampere/Soft Relay/Dial Tone/Filament",
    ("North Pier Club", "Updraft", "Folk"): "Tailwind/String Theory/Long Field/Come Down Slow",
    ("Odile Marsh", "Fen Songs", "Folk"): "Reedcutter/Eel Moon/Causeway/Heron Standing/Peat Fire",
    ("Tamsin Okoro Trio", "Blue Hours", "Jazz"): "Five Past Four/Awning/Small Rain/Stairwell Waltz",
    ("Lumen Depot", "Overpass", "Electronic"): "Sodium Glow/Last Exit/Median/Toll Booth Choir",
    ("Juniper Static", "Weather Radio", "Folk"): "Fog Advisory/Porch Light/Thaw/County Line",
    ("Ansel Quarry", "Slate", "Jazz"): "Chalk Lines/Dry Stone/North Face/Lamplighter/Seam",
    ("Hazel Ferry", "Crossings", "Folk"): "First Boat/Rope and Post/Far Bank/Slack Water/Fare",
    ("The Lantern Five", "After Closing", "Jazz"): "Chairs Up/Neon Out/Walk Home/Key in the Door",
    ("Ida Marlowe", "Night Trains", "Jazz"): "Sleeper Car/Junction/Signal Box/Morning Platform",
    ("Polar Relay", "Long Wave", "Electronic"): "Carrier/Aurora Test/Drift Ice/Beacon/Sign Off",
    ("Velvet Circuit", "Arcade", "Electronic"): "Insert Coin/High Score/Attract Mode/Last Life",
    ("Ruby Calloway", "Sunday Best", "Soul"): "Front Pew/Hold the Door/Sweet Tea/Long Way Round",
    ("The Marigolds", "Window Box", "Soul"): "Open Up/Second Floor/Water Me/Late Bloom",
    ("Otis Vane", "Slow Burn", "Soul"): "Kindling/Stay a While/Embers/Warm Side",
    ("Dee Harlan", "Postcards", "Soul"): "Wish You Were/No Stamp/Return Address/Yours Truly",
}
SAVED_MIXES = {
    "Calm mornings": MixRequest(energy=Energy.CALM),
    "Late jazz": MixRequest(genres=("Jazz",)),
    "Like Otis Vane": MixRequest(artists=("Otis Vane",)),
    "Porch": MixRequest(genres=("Folk", "Soul")),
}


def draw_cover(album_index: int, rng: random.Random) -> bytes:
    hue = (album_index * 83 + 195) % 360
    image = QImage(300, 300, QImage.Format.Format_RGB32)
    background = QLinearGradient(0, 0, 0, 300)
    background.setColorAt(0, QColor.fromHsl(hue, 130, 60))
    background.setColorAt(1, QColor.fromHsl((hue + 50) % 360, 170, 160))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(image.rect(), background)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor.fromHsl((hue + 160) % 360, 220, 200))
        center = QPointF(rng.uniform(80, 220), rng.uniform(80, 150))
        painter.drawEllipse(center, 52, 52)
        for layer in range(4):
            color = QColor.fromHsl(hue, 120, 85 - 18 * layer)
            if album_index % 3 == 0:
                painter.fillRect(0, 160 + 36 * layer, 300, 24, color)
            elif album_index % 3 == 1:
                painter.setBrush(color)
                painter.drawEllipse(QPointF(rng.uniform(0, 300), 400 + 25 * layer), 260, 220)
            else:
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.setPen(QPen(color, 14))
                painter.drawEllipse(center, 80 + 38 * layer, 80 + 38 * layer)
    buffer = QBuffer()
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


def write_albums(music_directory: Path, rng: random.Random) -> None:
    silent_files = [
        write_audio(
            music_directory.parent / f"{seconds}.flac", samples=np.zeros(seconds * SAMPLE_RATE)
        )
        for seconds in range(171, 290, 17)
    ]
    for album_index, ((artist, album, genre), titles) in enumerate(ALBUMS.items()):
        cover = draw_cover(album_index, rng)
        (music_directory / album).mkdir(parents=True)
        for track_number, title in enumerate(titles.split("/"), 1):
            path = music_directory / album / f"{title}.flac"
            path.write_bytes(rng.choice(silent_files).read_bytes())
            write_tags(
                path,
                cover,
                title=title,
                artist=artist,
                album=album,
                genre=genre,
                track=track_number,
            )


def populate_library(engine: Engine, music_directory: Path) -> list[int]:
    """Add albums, plays, ratings, mixes and three playlists. Return a fourth's track ids."""
    rng = random.Random(4)
    write_albums(music_directory, rng)
    engine.scanner.scan_directories([music_directory])
    tracks = sorted(engine.tracks.get_all_tracks(), key=lambda track: track.uri)
    finish_probabilities = {track.id: rng.betavariate(2.5, 1) for track in tracks}
    forgotten_tracks = tracks[::9]
    engine.history.add_plays(
        [
            Play(
                track.id,
                time.time() - 100 * 86400 + index * 290,
                track.tags.duration,
                EndReason.FINISHED,
            )
            for index, track in enumerate(3 * forgotten_tracks)
        ]
    )
    for days_ago in range(24, 0, -1):
        genre = rng.choice(["Folk", "Jazz", "Electronic", "Soul"])
        candidates = [
            track for track in tracks if track.tags.genre == genre and track not in forgotten_tracks
        ]
        for index, track in enumerate(rng.sample(candidates, 7)):
            is_finished = rng.random() < finish_probabilities[track.id]
            played_seconds = track.tags.duration if is_finished else 25
            end_reason = EndReason.FINISHED if is_finished else EndReason.SKIPPED
            start_time = time.time() - days_ago * 86400 + index * 290
            play = Play(track.id, start_time, played_seconds, end_reason, SelectionSource.LISTENER)
            engine.history.add_plays([play])
    engine.ratings.set_rating([track.id for track in forgotten_tracks[:2]], LOVE_STARS, time.time())
    for name, request in SAVED_MIXES.items():
        engine.saved_mixes.save_mix(name, request, 12, at=time.time())
    for name in ("Kitchen", "Long drive", "Sunday papers"):
        engine.playlists.create_playlist(name, [track.id for track in rng.sample(tracks, 8)])
    acoustic_tracks = [track for track in tracks if track.tags.genre in ("Folk", "Jazz")]
    return [track.id for track in rng.sample(acoustic_tracks, 15)]


def main(temporary_directory: Path) -> None:
    os.environ.update(QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="2")
    os.environ.update(DBUS_SESSION_BUS_ADDRESS=f"unix:path={temporary_directory}/no-bus")
    app = QApplication([])
    app.setStyle("Fusion")
    apply_theme("Dark")
    engine = Engine(temporary_directory / "home")
    engine.audio.set_enabled(False)
    track_ids = populate_library(engine, temporary_directory / "music")
    playlist_id = engine.playlists.create_playlist("Slow evening", track_ids)
    context = AppContext(engine)
    playback = context.playback
    window = MainWindow(context)
    lifecycle = WindowLifecycle(window, [])
    window.resize(1280, 720)

    def wait_until(predicate: Callable[[], object]) -> None:
        while not (predicate() and context.task_runner.is_idle):
            app.processEvents()
            time.sleep(0.02)

    wait_until(lambda: playback.state.capabilities and context.mix_model.is_current)
    window.continuation.open_playlist(playlist_id)
    playback.play_now([track_ids[2]])
    wait_until(lambda: playback.state.upcoming and window.continuation.list_view.recommendations)
    playback.send_command(lambda player: player.seek_to(74))
    wait_until(lambda: playback.state.estimate_position() > 76)
    window.toast.hide()  # It reports a missing audio device, which must not affect the image.
    window.grab().save(str(OUTPUT_PATH))
    lifecycle.close()
    engine.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(Path(directory))
