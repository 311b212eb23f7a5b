"""Runs the output thread's logic step by step, against a clock that the test advances."""

import io
import threading
from types import SimpleNamespace

import pytest
from PySide6.QtMultimedia import QAudioDevice

from engine.library.track import Origin, Tags, Track
from player_ext.builtin import renderer as renderer_module
from player_ext.builtin import sinks
from player_ext.builtin.renderer import STALL_TIMEOUT_SECONDS, Renderer
from player_ext.builtin.source import AudioSource
from tests.support.audio import write_audio
from tests.support.players import wait_until


class RendererDriver:
    def __init__(self):
        self.time = 0.0
        self.reports = []
        self.renderer = Renderer(self.reports.append, QAudioDevice())

    def start_playback(self, source, next_source):
        self.renderer.load_source(source, 0.0)
        self.renderer.set_next_source(source, next_source)
        self.renderer.set_playing(True)

    def play_until(self, predicate):
        """Advance the clock, but only while the decoders have nothing left to do."""
        while not predicate():
            mixer = self.renderer._mixer
            for segment in filter(None, (mixer.current, mixer.next)):
                wait_until(lambda decoder=segment.decoder: decoder.is_finished)
                mixer.render_frames(0)
            self.time += self.renderer.update_playback() or 0.0

    def play_to_end(self):
        self.play_until(lambda: self.reports and self.reports[-1].has_ended)

    def get_first_report(self, source):
        return next((report for report in self.reports if report.source is source), None)


@pytest.fixture
def driver(monkeypatch):
    driver = RendererDriver()
    for module in (renderer_module, sinks):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: driver.time))
    yield driver
    driver.renderer.unload_source()


@pytest.fixture
def create_source(tmp_path):
    def write_source(name, seconds, **options):
        uri = write_audio(tmp_path / f"{name}.flac", seconds).as_uri()
        return AudioSource(Track(1, uri, Origin.FILE, True, 1, Tags(name)), **options)

    return write_source


@pytest.mark.parametrize("crossfade_seconds", [0, 2])
def test_the_next_source_is_reported_when_the_first_has_played_in_full(
    driver, create_source, crossfade_seconds
):
    second = create_source("second", 5, crossfade_seconds=crossfade_seconds)
    driver.start_playback(create_source("first", 6), second)

    driver.play_until(lambda: driver.get_first_report(second))
    assert driver.time == pytest.approx(6, abs=0.02)
    assert driver.reports[-1].position == pytest.approx(crossfade_seconds, abs=0.02)
    driver.play_to_end()
    assert driver.time == pytest.approx(11 - crossfade_seconds, abs=0.02)


def test_a_buffered_next_source_can_be_replaced(driver, create_source):
    first, removed, added = (create_source(name, 3) for name in ("first", "removed", "added"))
    driver.start_playback(first, removed)
    driver.play_until(lambda: driver.time > 2.5)
    driver.renderer.set_next_source(first, added)
    driver.play_to_end()

    assert {report.source for report in driver.reports} == {first, added}
    assert driver.time == pytest.approx(6, abs=0.02)


def test_a_pause_holds_the_position(driver, create_source):
    driver.start_playback(create_source("first", 3), None)
    driver.play_until(lambda: driver.time > 1)
    driver.renderer.set_playing(False)
    driver.time += 100
    driver.renderer.set_playing(True)
    driver.play_to_end()

    assert driver.time == pytest.approx(103, abs=0.02)


def test_a_source_that_blocks_is_reported_as_stalled(driver, exit_stack):
    release_event = threading.Event()
    exit_stack.callback(release_event.set)

    def open_stream(track):
        release_event.wait()
        return io.BytesIO()

    track = Track(1, "server:1", Origin.FILE, True, 1, Tags("Song"))
    driver.start_playback(AudioSource(track, open_stream), None)
    while delay_seconds := driver.renderer.update_playback():
        driver.time += delay_seconds

    assert [report.error_message for report in driver.reports] == ["It stalled"]
    assert driver.time == pytest.approx(STALL_TIMEOUT_SECONDS, abs=0.1)
