"""Saves and restores the window geometry and splitter positions, for full and compact mode."""

from PySide6.QtCore import QByteArray, QSettings, QSize, Qt
from PySide6.QtWidgets import QMainWindow, QSplitter

from ui.desktop.shell.now_playing import NowPlayingBar

FULL_DEFAULT_SIZE = QSize(1280, 760)
FULL_MIN_SIZE = QSize(880, 520)
COMPACT_DEFAULT_SIZE = QSize(400, 720)
COMPACT_MIN_SIZE = QSize(360, 520)
ESTIMATED_FRAME_SIZE = QSize(8, 40)  # the actual size is unknown until the window is shown
DEFAULT_COLUMN_WIDTHS = [180, 730, 370]  # sidebar, page, panels
MIN_SIDEBAR_WIDTH = 160
MAX_SIDEBAR_WIDTH = 240
MIN_PANEL_WIDTH = 330
DEFAULT_PANEL_HEIGHTS = [550, 450]


class WindowState:
    def __init__(
        self,
        window: QMainWindow,
        ui_settings: QSettings,
        body_splitter: QSplitter,
        panel_splitter: QSplitter,
        now_playing: NowPlayingBar,
    ) -> None:
        self._window = window
        self._ui_settings = ui_settings
        self._body_splitter = body_splitter
        self._panel_splitter = panel_splitter
        self._now_playing = now_playing
        self.is_compact = bool(ui_settings.value("compact", False, bool))
        # Without stretch factors, the columns keep their proportions within these limits.
        if sidebar := body_splitter.widget(0):
            sidebar.setMinimumWidth(MIN_SIDEBAR_WIDTH)
            sidebar.setMaximumWidth(MAX_SIDEBAR_WIDTH)
        panel_splitter.setMinimumWidth(MIN_PANEL_WIDTH)
        self._restore_state()

    def set_compact(self, is_compact: bool) -> None:
        self.save_state()
        self.is_compact = is_compact
        self._restore_state()

    def save_state(self) -> None:
        self._ui_settings.setValue("compact", self.is_compact)
        self._ui_settings.setValue(self._get_key("geometry"), self._window.saveGeometry())
        self._ui_settings.setValue(self._get_key("body"), self._body_splitter.saveState())
        self._ui_settings.setValue(self._get_key("panels"), self._panel_splitter.saveState())

    def _restore_state(self) -> None:
        window = self._window
        for index in (0, 1):  # the sidebar and the page
            if widget := self._body_splitter.widget(index):
                widget.setVisible(not self.is_compact)
        self._now_playing.set_compact(self.is_compact)
        window.setMinimumSize(COMPACT_MIN_SIZE if self.is_compact else FULL_MIN_SIZE)
        if not window.restoreGeometry(self._read_bytes("geometry")):
            size = COMPACT_DEFAULT_SIZE if self.is_compact else FULL_DEFAULT_SIZE
            window.setWindowState(Qt.WindowState.WindowNoState)
            window.resize(size.boundedTo(window.screen().availableSize() - ESTIMATED_FRAME_SIZE))
        if not self._body_splitter.restoreState(self._read_bytes("body")):
            self._body_splitter.setSizes(DEFAULT_COLUMN_WIDTHS)
        if not self._panel_splitter.restoreState(self._read_bytes("panels")):
            self._panel_splitter.setSizes(DEFAULT_PANEL_HEIGHTS)

    def _get_key(self, name: str) -> str:
        return f"{'compact_mode' if self.is_compact else 'full_mode'}/{name}"

    def _read_bytes(self, name: str) -> QByteArray:
        value = self._ui_settings.value(self._get_key(name))
        return value if isinstance(value, QByteArray) else QByteArray()
