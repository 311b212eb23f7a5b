"""Drives the main window as a user would: clicks, keys, menus, dialogs and drops."""

import threading

from PySide6.QtCore import QBuffer, QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QImage, QMouseEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QMenu,
)

from engine.engine import Engine
from player_ext.builtin.player import NO_DEVICE_MESSAGE
from tests.support.players import wait_until_idle as wait_until_controller_idle
from ui.desktop.services.app_context import AppContext
from ui.desktop.services.task_runner import Executor
from ui.desktop.shell.lifecycle import WindowLifecycle
from ui.desktop.shell.window import MainWindow

TIMEOUT_MS = 30_000
LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier


def make_png(color, width=64, height=64):
    image = QImage(width, height, QImage.Format.Format_RGB32)
    image.fill(QColor(color))
    buffer = QBuffer()
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


class WindowDriver:
    def __init__(self, qtbot, music_directories=()):
        self.qtbot = qtbot
        self.engine = Engine()
        self.notifications = []
        self._has_device_warning = False
        self.open_window(music_directories)

    def open_window(self, music_directories=(), before_window=lambda context: None):
        self.context = AppContext(self.engine)
        before_window(self.context)
        self.context.notifier.posted.connect(self._record_notification)
        self.window = MainWindow(self.context)
        self.lifecycle = WindowLifecycle(self.window, music_directories)
        self.wait_until(lambda: self.state.capabilities)

    def close_window(self):
        self.lifecycle.close()
        # A read that had already started still references parts of the window.
        for thread in threading.enumerate():
            if thread.name.rpartition("_")[0].upper() in Executor.__members__:
                thread.join()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        del self.lifecycle, self.window, self.context

    def restart_window(self):
        self.close_window()
        self.open_window()

    def close(self):
        self.close_window()
        self.engine.close()

    @property
    def state(self):
        return self.context.playback.state

    @property
    def page(self):
        return self.window.pages.currentWidget()

    @property
    def current_title(self):
        track = self.context.playback.current_track
        return track and track.tags.title

    def wait_until(self, predicate):
        """Run the event loop until `predicate` returns a truthy value, and return that value."""
        result = None

        def check_predicate():
            nonlocal result
            result = predicate()
            return bool(result)

        self.qtbot.waitUntil(check_predicate, timeout=TIMEOUT_MS)
        return result

    def wait_for_notification(self, text):
        """Return the first notification that contains `text`."""
        return self.wait_until(
            lambda: next((item for item in self.notifications if text in item.text), None)
        )

    def wait_for_device_warning(self):
        """Wait for the warning that follows the first play, which would replace a later toast."""
        self.wait_until(lambda: self._has_device_warning)

    def wait_until_idle(self):
        """Wait until the window shows the current state of the store and the player."""
        # Two polls, because the reloads that the first one starts may write to the store.
        for _ in range(2):
            self._wait_for_tasks()
            if controller := self.context.playback._controller:
                wait_until_controller_idle(controller)
            self.context.revision_poller.poll_revisions()
        self._wait_for_tasks()

    def get_track_id(self, title):
        tracks = self.engine.tracks.get_all_tracks()
        return next(track.id for track in tracks if track.tags.title == title)

    def get_column_index(self, heading):
        return [column.title for column in self.page.table.track_model.columns].index(heading)

    def get_visible_columns(self):
        """Return the width of each visible column of the page's table, by heading."""
        self.wait_until_idle()
        table = self.page.table
        return {
            column.title: table.columnWidth(index)
            for index, column in enumerate(table.track_model.columns)
            if not table.isColumnHidden(index)
        }

    def read_column(self, heading="Title"):
        """Return the text of each row of the page's table in the column `heading`."""
        self.wait_until_idle()
        model = self.page.table.track_model
        column_index = self.get_column_index(heading)

        def read_cells():
            return [model.index(row, column_index).data() for row in range(model.rowCount())]

        read_cells()  # requests the tracks that are not cached
        self._wait_for_tasks()
        return read_cells()

    def click_row(self, title, modifier=NO_MODIFIER, double_click=False):
        row = self.read_column().index(title)
        table = self.page.table
        index = table.track_model.index(row, self.get_column_index("Artist"))
        table.scrollTo(index)
        point = table.visualRect(index).center()
        self.qtbot.mouseClick(table.viewport(), LEFT_BUTTON, modifier, point)
        if double_click:
            self.qtbot.mouseDClick(table.viewport(), LEFT_BUTTON, modifier, point)

    def read_tiles(self, section=None):
        """Return the names in the page's grid, or in its grid titled `section`."""
        self.wait_until_idle()
        return [tile.name for tile in self._get_grid(section).tiles]

    def click_tile(self, name, section=None, button_index=None):
        """Click the tile `name`, or one of its buttons, which are counted from the right."""
        grid, rect = self._locate_tile(name, section)
        if button_index is not None:
            rect = grid.get_button_rect(rect, button_index)
        point = rect.center() if button_index is not None else rect.topLeft() + QPoint(20, 20)
        self.qtbot.mouseClick(grid.viewport(), LEFT_BUTTON, NO_MODIFIER, point)

    def open_tile_menu(self, name, section=None):
        grid, rect = self._locate_tile(name, section)
        return self.open_context_menu(grid, rect.center())

    def open_context_menu(self, widget, point):
        """Return the actions of the menu that opens, by text, and close it."""
        widget.customContextMenuRequested.emit(point)
        menu = self.wait_until(QApplication.activePopupWidget)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        menu.close()
        return {action.text(): action for action in menu.actions()}

    def _get_grid(self, section):
        return self.page.sections.grids[section] if section else self.page.grid

    def _locate_tile(self, name, section):
        row = self.read_tiles(section).index(name)
        grid = self._get_grid(section)
        assert grid.isVisible()
        return grid, grid.visualRect(grid.model().index(row))

    def select_rows(self, *titles):
        for index, title in enumerate(titles):
            self.click_row(title, Qt.KeyboardModifier.ControlModifier if index else NO_MODIFIER)

    def play_track(self, title):
        self.window.navigate_to("Tracks")
        self.click_row(title, double_click=True)
        self.wait_until(lambda: self.current_title == title and self.state.estimate_position() > 0)

    def read_recommendations(self, panel):
        """Return the titles that `panel` shows once the window is idle."""
        self.wait_until_idle()
        return [item.track.tags.title for item in panel.list_view.recommendations]

    def click_row_button(self, panel, row, button_name):
        view = panel.list_view
        button_index = [button.name for button in view.buttons].index(button_name)
        row_rect = view.visualRect(view.model().index(row))
        point = view.delegate.get_button_rect(row_rect, button_index).center()
        self.qtbot.mouseClick(view.viewport(), LEFT_BUTTON, NO_MODIFIER, point)

    def hover_panel(self, panel):
        point = QPointF(150, 20)
        no_button = Qt.MouseButton.NoButton
        event = QMouseEvent(QEvent.Type.MouseMove, point, point, no_button, no_button, NO_MODIFIER)
        QApplication.sendEvent(panel.list_view.viewport(), event)

    def leave_panel(self, panel):
        QApplication.sendEvent(panel.list_view.viewport(), QEvent(QEvent.Type.Leave))

    def trigger_action(self, text):
        """Trigger the menu bar action named `text`."""
        menus = self.window.menuBar().findChildren(QMenu)
        (action,) = {item for menu in menus for item in menu.actions() if item.text() == text}
        assert action.isEnabled()
        action.trigger()

    def click_button(self, text, parent=None):
        def find_buttons():
            return [
                button
                for button in (parent or self.window).findChildren(QAbstractButton)
                if button.isVisible() and text in (button.text(), button.accessibleName())
            ]

        self.qtbot.mouseClick(self.wait_until(find_buttons)[0], LEFT_BUTTON)

    def wait_for_dialog(self):
        """Return the topmost visible dialog."""

        def find_dialogs():
            return [dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible()]

        return self.wait_until(find_dialogs)[-1]

    def accept_dialog(self, text=None):
        dialog = self.wait_for_dialog()
        if text is not None:
            dialog.findChild(QLineEdit).setText(str(text))
        if isinstance(dialog, QFileDialog):
            dialog.accept()
        else:
            dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()

    def open_settings(self):
        """Return the settings dialog once its sections are loaded."""
        self.trigger_action("Settings…")
        dialog = self.wait_for_dialog()
        self.wait_until(dialog.section_list.count)
        return dialog

    def drop_paths(self, widget, paths):
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        self.drop_mime_data(widget, mime_data, widget.rect().center())

    def drop_mime_data(self, widget, mime_data, point):
        arguments = (QPointF(point), Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, NO_MODIFIER)
        enter_event = QDragEnterEvent(*arguments)
        QApplication.sendEvent(widget, enter_event)
        assert enter_event.isAccepted()
        QApplication.sendEvent(widget, QDropEvent(*arguments))

    def _wait_for_tasks(self):
        def is_idle():
            QApplication.processEvents()  # queued signals and zero-interval timers submit tasks
            return self.context.task_runner.is_idle

        self.wait_until(is_idle)

    def _record_notification(self, notification):
        if notification.text == NO_DEVICE_MESSAGE:  # tests never have an audio device
            self._has_device_warning = True
        else:
            self.notifications.append(notification)
