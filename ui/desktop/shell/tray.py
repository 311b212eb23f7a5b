"""The system tray icon."""

from collections.abc import Sequence

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSystemTrayIcon, QWidget

from ui.desktop.services.playback import PlaybackService
from ui.desktop.widgets.icons import load_app_icon
from ui.desktop.widgets.text import join_with_dots


def raise_window(window: QWidget) -> None:
    if window.isMinimized():
        window.showNormal()
    else:
        window.show()
    window.raise_()
    window.activateWindow()


class TrayIcon(QSystemTrayIcon):
    def __init__(
        self, window: QWidget, playback: PlaybackService, actions: Sequence[QAction]
    ) -> None:
        super().__init__(load_app_icon(), window)
        self._window = window
        self._playback = playback
        menu = QMenu(window)
        menu.addAction("Show Segue", lambda: raise_window(window))
        menu.addSeparator()
        menu.addActions(actions)
        self.setContextMenu(menu)
        self.activated.connect(self._handle_activation)
        playback.changed.connect(self._update_tooltip)
        self._update_tooltip()

    def _handle_activation(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == self.ActivationReason.MiddleClick:
            self._playback.toggle_playback()
        elif reason == self.ActivationReason.Trigger:
            if self._window.isActiveWindow():
                self._window.hide()
            else:
                raise_window(self._window)

    def _update_tooltip(self) -> None:
        track = self._playback.current_track
        tooltip = join_with_dots(track.tags.title, track.tags.artist) if track else "Segue"
        # Only some trays parse markup, so escaping cannot work. Replace what could open a tag.
        self.setToolTip(tooltip.replace("<", "‹").replace("&lt;", "‹"))
