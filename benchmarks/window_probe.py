"""Runs `segue open`, drives the window in-process and prints a JSON report. Linux only.

With no argument, it exits once it shows recommendations and mixes.
Given a music directory, it uses every page and kind of request, then searches, sorts and scrolls:
while idle, while that directory is scanned, and during training.

The scenario is a generator that a timer advances by one step per tick. Imports are deferred, so
that they happen in the same order as in a normal start.
"""

import json
import re
import sys
import threading
import time
from functools import partial
from pathlib import Path

TICK_MS = 2
LONG_STALL_SECONDS = 0.02  # Longer stalls are reported individually.
SETTLE_SECONDS = 0.2
# The generated files last 0.5 s, so on a radio the next track's tasks would extend every step.
RADIO_SETTLE_SECONDS = 0.02
MAX_ROUNDS_PER_PHASE = 2
SEARCH_TEXT = "mor ünbel"


def read_run_queue_seconds() -> float:
    """Return the total time that this thread has spent runnable but waiting for a core."""
    return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9


def wait_seconds(seconds):
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        yield


def browse_library(window):
    """Record a play, then search, sort and scroll at the pace of a fast user."""
    from PySide6.QtCore import QEvent, Qt
    from PySide6.QtGui import QKeyEvent
    from PySide6.QtWidgets import QApplication

    from engine.history.play import Play

    context = window.context
    context.store_writer.submit_write(
        lambda: context.engine.history.add_plays([Play(1, time.time())])
    )
    keystrokes = [(Qt.Key.Key_A, character) for character in SEARCH_TEXT]
    keystrokes += [(Qt.Key.Key_Backspace, "")] * len(SEARCH_TEXT)
    for page_name in ("Tracks", "Albums"):
        window.navigate_to(page_name)
        page = window.pages.currentWidget()
        yield from wait_seconds(0.3)
        for key, text in keystrokes:
            event = QKeyEvent(QEvent.Type.KeyPress, key, Qt.KeyboardModifier.NoModifier, text)
            QApplication.postEvent(page.search_field, event)
            yield from wait_seconds(0.15)
        if page_name == "Tracks":
            for column_index in (0, 2, 5, 7, 1):
                page.table.horizontalHeader().sectionClicked.emit(column_index)
                yield from wait_seconds(0.6)
        scroll_bar = (page.table if page_name == "Tracks" else page.grid).verticalScrollBar()
        for step in range(60):
            if step <= 30:
                scroll_bar.setValue(scroll_bar.maximum() * step // 30)
            else:
                scroll_bar.setValue(scroll_bar.value() - 90)
            yield from wait_seconds(0.02)


def wait_for_tasks(window, settle_seconds=SETTLE_SECONDS):
    """Wait until no task has run for `settle_seconds`, and return the time when the last ended."""
    end_time = time.perf_counter()
    while True:
        yield
        if not window.context.task_runner.is_idle:
            end_time = time.perf_counter()
        elif time.perf_counter() >= end_time + settle_seconds:
            return end_time


def request_music(window, slowest_steps):
    """Browse by group, then use each kind of request. Yields the name of each phase.

    Fills `slowest_steps` with each phase's longest time from an action to the end of its tasks.
    """
    from PySide6.QtWidgets import QDialog

    from engine.library.types import Grouping
    from engine.recommend.types import Energy, MixRequest

    context = window.context
    tile_actions = window.pages.tile_actions
    mix_actions = window.mix_actions
    track_actions = window.track_actions

    def get_first_tile(section=None):
        page = window.pages.currentWidget()
        return (page.sections.grids[section] if section else page.grid).tiles[0]

    def accept_dialog():
        window.findChildren(QDialog)[-1].accept()

    def show_columns():
        for action in context.column_settings.actions.values():
            action.setChecked(True)

    def sort_by(title):
        page = window.pages.currentWidget()
        page.sort_by_column([each.title for each in page.table.track_model.columns].index(title))

    def go_to(location):
        return lambda: window.navigate_to(location)

    def open_first(section=None):
        return lambda: tile_actions.open_tile(get_first_tile(section))

    steps_by_phase = {
        "browsing groups": (
            *(go_to("Genres"), open_first("Genres"), go_to("Genres"), open_first("Decades")),
            *(go_to("Folders"), open_first(), go_to("Artists"), open_first(), open_first("Albums")),
            go_to("Recently added"),
            lambda: track_actions.open_group(Grouping.ARTIST, [1]),
        ),
        "columns and ratings": (
            go_to("Tracks"),
            show_columns,
            lambda: track_actions.rate_tracks(5, range(1, 101)),
            *(partial(sort_by, title) for title in ("Genre", "Year", "Rating")),
            context.notifier.undo_last_action,
        ),
        "Home": (go_to("Home"),),
        "mixes": (
            *(open_first("Your mixes"), mix_actions.ask_mix, accept_dialog),
            lambda: mix_actions.open_mix(MixRequest(energy=Energy.CALM)),
            lambda: mix_actions.ask_save(window.location),
            accept_dialog,
        ),
        "radio": (
            go_to("Genres"),
            lambda: tile_actions.start_radio(get_first_tile("Genres")),
            lambda: track_actions.start_radio([1]),
            context.radio.leave_radio,
        ),
        "playing a genre": (
            lambda: tile_actions.play_tile(get_first_tile("Genres")),
            lambda: context.playback.send_command(lambda player: player.clear_queue()),
        ),
        "path and reorder": (
            lambda: mix_actions.ask_path([1, 500]),
            accept_dialog,
            go_to(next(iter(context.playlist_model.playlists))),
            window.playlist_actions.reorder_action.trigger,
            context.notifier.undo_last_action,
        ),
    }
    for phase, steps in steps_by_phase.items():
        yield phase
        settle_seconds = RADIO_SETTLE_SECONDS if phase == "radio" else SETTLE_SECONDS
        for step in steps:
            start_time = time.perf_counter()
            step()
            end_time = yield from wait_for_tasks(window, settle_seconds)
            slowest_steps[phase] = max(slowest_steps.get(phase, 0), end_time - start_time)


def run_scenario(window, report, music_directory):
    """Yield None after each step, or the name of a phase when it begins."""
    from PySide6.QtGui import QGuiApplication

    home_page = window.pages.currentWidget()
    while not (
        home_page.sections.grids["Recently added"].tiles and window.windowHandle().isExposed()
    ):
        yield
    home_page.repaint()
    QGuiApplication.sync()
    report["usable"] = time.time()
    yield "waking up"
    while not report.keys() >= {"recommendations", "mixes"}:
        if window.next_up.list_view.recommendations:
            report.setdefault("recommendations", time.time())
        if home_page.sections.grids["Your mixes"].tiles:
            report.setdefault("mixes", time.time())
        yield
    if not music_directory:
        return
    yield from wait_for_tasks(window)
    yield from request_music(window, report["slowest_steps"])

    context = window.context
    engine = context.engine
    stop_event = threading.Event()
    jobs_by_phase = {
        "at rest": lambda progress: None,
        "during a scan": lambda progress: engine.scanner.scan_directories(
            [music_directory], progress
        ),
        "during training": lambda progress: engine.recommender.train_model(stop=stop_event),
    }
    for phase, job in jobs_by_phase.items():
        yield phase
        job_results = []
        context.job_runner.submit_job(phase, job, job_results.append)
        for _ in range(MAX_ROUNDS_PER_PHASE):
            yield from browse_library(window)
            if job_results:
                break
    stop_event.set()

    yield "opening other pages"
    first_playlist_id = next(iter(context.playlist_model.playlists))
    for location in ("Artists", "History", first_playlist_id, "Insights"):
        window.navigate_to(location)
        yield from wait_seconds(1)
    while not window.pages.get_page("Insights").accuracy_chart.bars:
        yield
    window.navigate_to("Home")


def main() -> None:
    from PySide6.QtCore import Qt, QTimer

    from ui.cli.main import main as run_cli
    from ui.desktop import app

    music_directory = "".join(sys.argv[1:])
    # `max_stalls` maps each phase to its longest stall, with and without run queue waits.
    report = {"max_stalls": {}, "long_stalls": [], "slowest_steps": {}}

    class ProbedLifecycle(app.WindowLifecycle):
        def __init__(self, window, music_directories):
            super().__init__(window, music_directories)
            self.probed_window = window
            self.scenario = run_scenario(window, report, music_directory)
            self.phase = None
            self.previous_time = 0.0
            self.previous_wait = 0.0
            self.timer = QTimer(self, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
            self.timer.timeout.connect(self.handle_tick)
            self.timer.start()

        def handle_tick(self):
            self.record_stall()
            try:
                self.phase = next(self.scenario) or self.phase
            except StopIteration:
                self.timer.stop()
                self.probed_window.request_quit()

        def record_stall(self):
            """Record the whole time since the previous tick, whatever blocked the thread."""
            current_time = time.perf_counter()
            current_wait = read_run_queue_seconds()
            stall = current_time - self.previous_time
            if self.phase:
                stall_without_waits = stall - (current_wait - self.previous_wait)
                maxima = report["max_stalls"].setdefault(self.phase, [0, 0])
                maxima[0] = max(maxima[0], stall)
                maxima[1] = max(maxima[1], stall_without_waits)
                if stall > LONG_STALL_SECONDS:
                    report["long_stalls"].append((self.phase, self.previous_time, current_time))
            self.previous_time = current_time
            self.previous_wait = current_wait

    app.WindowLifecycle = ProbedLifecycle
    run_cli(["open"], standalone_mode=False)
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(json.dumps(report | {"peak_bytes": int(peak_kb) * 1024}))


if __name__ == "__main__":
    main()
