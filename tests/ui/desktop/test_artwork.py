import subprocess
import sys

from PySide6.QtCore import QRect
from PySide6.QtGui import QImage, QPainter

from tests.support.audio import write_audio
from tests.support.window import TIMEOUT_MS, make_png
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.task_runner import TaskRunner

# Runs in a subprocess, because a deadlock on the GIL cannot be interrupted.
LOAD_ICONS_AND_COVERS_SCRIPT = """
import sys
from PySide6.QtCore import QRect
from PySide6.QtGui import QIcon, QImage, QPainter
from PySide6.QtWidgets import QApplication
from engine.engine import Engine
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.task_runner import TaskRunner

sys.setswitchinterval(0.0002)
app = QApplication([])
engine = Engine()
(track,) = engine.tracks.get_all_tracks()
task_runner = TaskRunner()
artwork_cache = ArtworkCache(engine, task_runner)
canvas = QImage(8, 8, QImage.Format.Format_RGB32)
with QPainter(canvas) as painter:
    for size in range(3, 40):
        artwork_cache.draw_cover(painter, QRect(0, 0, size, size), track)
while not task_runner.is_idle:
    QIcon(sys.argv[1]).pixmap(8)
    app.processEvents()
"""


def scan_single_track(directory, engine, **tags):
    write_audio(directory / "a.flac", **tags)
    engine.scanner.scan_directories([directory])
    return next(iter(engine.tracks.get_all_tracks()))


def test_loading_covers_and_icons_concurrently_does_not_deadlock(engine, tmp_path, qapp):
    scan_single_track(tmp_path, engine, cover=make_png("#0000ff"))
    (tmp_path / "icon").write_bytes(make_png("#ff0000"))
    command = [sys.executable, "-c", LOAD_ICONS_AND_COVERS_SCRIPT, tmp_path / "icon"]
    assert subprocess.run(command, timeout=120).returncode == 0


def test_corrupt_cover_falls_back_to_next_image_which_is_cropped(engine, tmp_path, qtbot):
    (tmp_path / "cover.png").write_bytes(make_png("#00ff00", 300, 50))
    track = scan_single_track(tmp_path, engine, cover=make_png("#0000ff")[:60])
    task_runner = TaskRunner()
    artwork_cache = ArtworkCache(engine, task_runner)
    canvas = QImage(40, 40, QImage.Format.Format_RGB32)
    with QPainter(canvas) as painter:
        with qtbot.waitSignal(artwork_cache.loaded, timeout=TIMEOUT_MS):
            artwork_cache.draw_cover(painter, QRect(0, 0, 40, 40), track)
        artwork_cache.draw_cover(painter, QRect(0, 0, 40, 40), track)
    task_runner.close()
    assert {canvas.pixelColor(20, y).name() for y in (1, 20, 38)} == {"#00ff00"}
