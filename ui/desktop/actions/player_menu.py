"""The menu that selects the player."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from engine.engine import Engine
from player_ext.registry import PlayerInfo, list_players
from player_ext.settings import BUILTIN_PLAYER_ID
from ui.desktop.actions.subsonic import open_subsonic_dialog
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.widgets.text import escape_menu_text


class PlayerMenu(QMenu):
    def __init__(
        self,
        engine: Engine,
        task_runner: TaskRunner,
        playback: PlaybackService,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__("&Follow", parent)
        self._engine = engine
        self._task_runner = task_runner
        self._playback = playback
        self._action_group = QActionGroup(self)
        self.aboutToShow.connect(self.load_players)
        self._show_players([PlayerInfo(BUILTIN_PLAYER_ID, "Segue")])

    def load_players(self) -> None:
        self._task_runner.submit_task(
            lambda: list_players(self._engine), self._show_players, key=self
        )

    def _show_players(self, players: Sequence[PlayerInfo]) -> None:
        self.clear()
        for player in players:
            name = "Segue's own player" if player.id == BUILTIN_PLAYER_ID else player.name
            text = name if player.can_queue else f"{name} (cannot queue)"
            action = self.addAction(escape_menu_text(text))
            action.setCheckable(True)
            action.setChecked(player.id == self._playback.player_id)
            action.setActionGroup(self._action_group)
            action.triggered.connect(partial(self._select_player, player.id))
        self.addSeparator()
        self.addAction("Subsonic server…", self._open_subsonic_dialog)
        if self.isVisible():  # Qt positioned the menu before these items made it taller.
            max_y = self.screen().availableGeometry().bottom() - self.sizeHint().height()
            self.move(self.x(), min(self.y(), max_y))

    def _select_player(self, player_id: str, _checked: bool = False) -> None:
        if player_id != self._playback.player_id:
            self._playback.select_player(player_id)

    def _open_subsonic_dialog(self) -> None:
        # A submenu's window is its parent menu, which has closed.
        parent = self.parentWidget()
        while isinstance(parent, QMenu):
            parent = parent.parentWidget()
        open_subsonic_dialog(parent, self._engine, self._task_runner)
