"""Runs `segue open`, plays two tracks, and quits once there are plays and recommendations."""

from PySide6.QtCore import QTimer

from ui.cli.main import main
from ui.desktop import app


class ScriptedLifecycle(app.WindowLifecycle):
    def __init__(self, window, music_directories):
        super().__init__(window, music_directories)
        self._expected_play_count = window.context.engine.history.count_plays() + 2
        self._has_started_playback = False
        self._timer = QTimer(self, interval=50, timeout=self._advance_script)
        self._timer.start()

    def _advance_script(self):
        context = self._window.context
        if context.playback.state.capabilities and not self._has_started_playback:
            self._has_started_playback = True
            context.playback.play_now([1, 2])
        elif (
            context.engine.history.count_plays() >= self._expected_play_count
            and self._window.next_up.list_view.recommendations
        ):
            self._timer.stop()
            self._window.request_quit()


if __name__ == "__main__":
    app.WindowLifecycle = ScriptedLifecycle
    main(["open"])
