"""The actions on the open playlist, shared by the menu bar and the playlist page."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from engine.playlists.playlist import Playlist
from engine.recommend.types import MixRequest
from player_ext.state import Capability
from ui.desktop.actions.exports import ExportActions
from ui.desktop.actions.subsonic import SubsonicActions
from ui.desktop.panels.continuation import ContinuationPanel
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import DRAFT_ID, PlaylistModel
from ui.desktop.services.radio import RadioService, create_track_request
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.widgets.factories import create_action
from ui.desktop.widgets.prompts import ask_name


class PlaylistActions(QObject):
    """Every action applies to `panel.playlist`, and is disabled while that is None."""

    def __init__(
        self,
        panel: ContinuationPanel,
        *,
        playback: PlaybackService,
        playlist_model: PlaylistModel,
        export_actions: ExportActions,
        subsonic_actions: SubsonicActions,
        mix_actions: MixActions,
        radio: RadioService,
        notifier: Notifier,
    ) -> None:
        super().__init__()
        self._subsonic_actions = subsonic_actions
        self._panel = panel
        self._radio = radio
        self._notifier = notifier
        self._playback = playback
        self._playlist_model = playlist_model
        self.continuation_actions = (
            create_action("Add all its picks", panel.add_all, "Ctrl+Shift+A"),
            create_action("Fill to a length…", panel.ask_length, "Ctrl+Shift+F"),
            create_action("Other picks for it", panel.show_alternatives),
        )
        self.name_action = self._create_action("Rename…", self._save_or_rename, "F2")
        self.export_action = self._create_action(
            "Export…", export_actions.export_playlist, "Ctrl+Shift+S"
        )
        self._save_to_player_action = self._create_action("Save to MPD…", self._save_to_player)
        self._save_to_server_action = self._create_action(
            "Save to the server…", subsonic_actions.save_playlist
        )
        self.radio_action = self._create_action("Start its radio", self._start_radio)
        self.reorder_action = self._create_action(
            "Reorder for smooth transitions", mix_actions.reorder_playlist, "Ctrl+Shift+O"
        )
        self.management_actions = (
            self.radio_action,
            self.reorder_action,
            self._create_action(
                "Add it to the queue", lambda playlist: playback.enqueue_tracks(playlist.track_ids)
            ),
            self.name_action,
            self.export_action,
            self._create_action(
                "Export with relative paths…",
                lambda playlist: export_actions.export_playlist(playlist, relative=True),
            ),
            self._create_action("Copy to folder…", export_actions.copy_to_directory),
            self._save_to_player_action,
            self._save_to_server_action,
            self._create_action(
                "Delete", lambda playlist: playlist_model.delete_playlist(playlist.id)
            ),
        )
        panel.playlist_changed.connect(self._update_actions)
        playback.changed.connect(self._update_actions)
        subsonic_actions.connection_changed.connect(self._update_actions)
        self._update_actions()

    def _create_action(
        self, text: str, on_triggered: Callable[[Playlist], object], shortcut: str = ""
    ) -> QAction:
        def handle_trigger() -> None:
            if playlist := self._panel.playlist:
                on_triggered(playlist)

        return create_action(text, handle_trigger, shortcut)

    def _update_actions(self) -> None:
        playlist = self._panel.playlist
        for action in (*self.continuation_actions, *self.management_actions):
            action.setEnabled(playlist is not None)
        is_draft = playlist is not None and playlist.id == DRAFT_ID
        self.name_action.setText("Save…" if is_draft else "Rename…")
        self.name_action.setShortcut("Ctrl+S" if is_draft else "F2")
        self._save_to_server_action.setVisible(self._subsonic_actions.is_connected)
        self._save_to_player_action.setVisible(
            Capability.SAVE_PLAYLIST in self._playback.state.capabilities
        )

    def _start_radio(self, playlist: Playlist) -> None:
        names = [other.name.casefold() for other in self._playlist_model.playlists.values()]
        if not playlist.track_ids:
            self._notifier.notify_user("Add a track to the playlist first.")
        elif playlist.id == DRAFT_ID or names.count(playlist.name.casefold()) > 1:
            self._radio.start_radio(create_track_request(playlist.track_ids))
        else:
            self._radio.start_radio(MixRequest(playlists=(playlist.name,)))

    def _save_or_rename(self, playlist: Playlist) -> None:
        if playlist.id == DRAFT_ID:
            ask_name(
                self._panel, "Save the playlist", playlist.name, self._playlist_model.save_draft
            )
        else:
            ask_name(
                self._panel,
                "Rename",
                playlist.name,
                lambda name: self._playlist_model.rename_playlist(playlist.id, name),
            )

    def _save_to_player(self, playlist: Playlist) -> None:
        ask_name(
            self._panel,
            "Save to MPD",
            playlist.name,
            lambda name: self._playback.save_playlist(name, playlist.track_ids),
        )
