"""Shows the latest notification over the page, without taking focus or interrupting playback."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from ui.desktop.services.notifications import Notification, Notifier
from ui.desktop.widgets.factories import create_button, create_label, create_tool_button
from ui.desktop.widgets.layout import create_row

DISPLAY_DURATION_MS = 6000
ERROR_DISPLAY_DURATION_MS = 20_000
MAX_WIDTH = 560
MAX_TEXT_LENGTH = 400


class Toast(QFrame):
    def __init__(self, notifier: Notifier, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("notice")
        self._parent = parent
        self._notification = Notification("")
        self.message_label = create_label(wrap=True)
        self.action_button = create_button("Undo", self._run_action, "link")
        close_button = create_tool_button("Dismiss this message", "close-line", self.hide, 14)
        layout = create_row(
            self.message_label, self.action_button, close_button, margins=(14, 6, 6, 6)
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._hide_timer = QTimer(self, singleShot=True)
        self._hide_timer.timeout.connect(self._hide_unless_hovered)
        notifier.posted.connect(self._show_notification, Qt.ConnectionType.QueuedConnection)
        parent.installEventFilter(self)
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_geometry()
        return False

    def _show_notification(self, notification: Notification) -> None:
        self._notification = notification
        self.message_label.setText(notification.text[:MAX_TEXT_LENGTH])
        self.action_button.setText(notification.action_label)
        self.action_button.setVisible(bool(notification.action_label))
        self.setProperty("error", notification.is_error)
        self.style().polish(self)
        self._hide_timer.start(
            ERROR_DISPLAY_DURATION_MS if notification.is_error else DISPLAY_DURATION_MS
        )
        self.show()
        self.raise_()
        self._update_geometry()

    def _hide_unless_hovered(self) -> None:
        if self.underMouse():
            self._hide_timer.start()
        else:
            self.hide()

    def _update_geometry(self) -> None:
        """Fit the toast to its text, and center it at the bottom of its parent."""
        controls_width = 60
        if self._notification.action_label:
            controls_width += self.action_button.sizeHint().width()
        text_width = self.message_label.fontMetrics().horizontalAdvance(self.message_label.text())
        width = min(text_width + controls_width + 8, MAX_WIDTH, self._parent.width() - 24)
        height = self.heightForWidth(width)
        left = (self._parent.width() - width) // 2
        top = self._parent.height() - height - 12
        self.setGeometry(left, top, width, height)

    def _run_action(self) -> None:
        self.hide()
        if self._notification.on_action:
            self._notification.on_action()
