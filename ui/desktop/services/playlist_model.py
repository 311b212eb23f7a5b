"""The in-memory playlists. An edit is shown immediately, then stored, and can be undone."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
from PySide6.QtCore import QObject, QSettings, Signal

from engine.engine import Engine
from engine.formatting import format_count
from engine.playlists.playlist import Playlist, PlaylistEntry
from engine.recommend.types import FeedbackKind
from engine.store.types import Topic
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner

# The id of the draft: an unsaved playlist made from a selection, the queue or a file. The draft is
# kept in the UI settings, not in the store.
DRAFT_ID = 0


class PlaylistModel(QObject):
    changed = Signal()
    open_requested = Signal(int)  # the id of a playlist that the window should show

    def __init__(
        self,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        notifier: Notifier,
        ui_settings: QSettings,
    ) -> None:
        super().__init__()
        self._engine = engine
        self._repository = engine.playlists
        self._task_runner = task_runner
        self._notifier = notifier
        self._ui_settings = ui_settings
        self.playlists: dict[int, Playlist] = {}
        # Feedback needs a stored playlist id, so these track ids are stored with `save_draft`.
        self.rejected_for_draft: list[int] = []
        with suppress(msgspec.DecodeError):
            encoded_draft = str(ui_settings.value("draft"))
            self.playlists[DRAFT_ID] = msgspec.json.decode(encoded_draft, type=Playlist)
        revision_poller.subscribe_to_topics(
            (Topic.PLAYLISTS, Topic.GENERATION), self.load_playlists
        )

    def load_playlists(self) -> None:
        def set_playlists(stored_playlists: list[Playlist]) -> None:
            drafts = [self.playlists[DRAFT_ID]] if DRAFT_ID in self.playlists else []
            self.playlists = {playlist.id: playlist for playlist in (*drafts, *stored_playlists)}
            self.changed.emit()

        # On the WRITE executor the read follows all pending edits, so it cannot revert one.
        self._task_runner.submit_task(
            self._repository.list_playlists, set_playlists, executor=Executor.WRITE, key=self
        )

    def create_playlist(
        self,
        name: str,
        entries: Sequence[PlaylistEntry] = (),
        on_created: Callable[[int], None] | None = None,
    ) -> None:
        def show_playlist(playlist_id: int) -> None:
            self._set_playlist(playlist_id, Playlist(name, list(entries), playlist_id))
            self.open_requested.emit(playlist_id)
            if on_created:
                on_created(playlist_id)
            self._notifier.notify_undoable(
                f"Saved “{name}”.", lambda: self._remove_playlist(playlist_id)
            )

        self._task_runner.submit_task(
            lambda: self._repository.create_playlist(name, entries),
            show_playlist,
            executor=Executor.WRITE,
        )

    def start_draft(self, name: str, entries: Sequence[PlaylistEntry]) -> None:
        old_draft = self.playlists.get(DRAFT_ID)
        self.rejected_for_draft = []
        self._set_playlist(DRAFT_ID, Playlist(name, list(entries)))
        self.open_requested.emit(DRAFT_ID)
        if old_draft and old_draft.entries != entries:
            self._notifier.notify_undoable(
                f"Replaced the unsaved “{old_draft.name}”.",
                lambda: self._set_playlist(DRAFT_ID, old_draft),
            )

    def discard_draft(self) -> None:
        self._set_playlist(DRAFT_ID, None)

    def save_draft(self, name: str) -> None:
        rejected_ids = list(self.rejected_for_draft)

        def store_rejections(playlist_id: int) -> None:
            for track_id in rejected_ids:
                self._engine.feedback.add_entry(
                    FeedbackKind.NOT_FOR_PLAYLIST, track_id, time.time(), playlist_id
                )

        def handle_created(playlist_id: int) -> None:
            self.discard_draft()
            self._task_runner.submit_task(
                lambda: store_rejections(playlist_id), executor=Executor.WRITE
            )

        self.create_playlist(name, self.playlists[DRAFT_ID].entries, handle_created)

    def rename_playlist(self, playlist_id: int, name: str) -> None:
        def set_name(new_name: str) -> None:
            self._update_fields(
                playlist_id,
                lambda: self._repository.rename_playlist(playlist_id, new_name),
                name=new_name,
            )

        old_name = self.playlists[playlist_id].name
        set_name(name)
        self._notifier.notify_undoable(
            f"Renamed “{old_name}” to “{name}”.", lambda: set_name(old_name)
        )

    def replace_entries(
        self, playlist_id: int, entries: Sequence[PlaylistEntry], message: str
    ) -> None:
        """Replace the entries of a playlist, and show `message` with an Undo button."""

        def set_entries(new_entries: list[PlaylistEntry]) -> None:
            self._update_fields(
                playlist_id,
                lambda: self._repository.replace_entries(playlist_id, new_entries),
                entries=new_entries,
            )

        old_entries = self.playlists[playlist_id].entries
        set_entries(list(entries))
        self._notifier.notify_undoable(message, lambda: set_entries(old_entries))

    def append_tracks(
        self, playlist_id: int, track_ids: Sequence[int], note: str | None = None
    ) -> None:
        if track_ids and (playlist := self.playlists.get(playlist_id)):
            message = f"Added {format_count(len(track_ids), 'track')} to “{playlist.name}”."
            message += f" {note}" if note else ""
            self.replace_entries(playlist_id, [*playlist.entries, *track_ids], message)

    def delete_playlist(self, playlist_id: int) -> None:
        playlist = self.playlists[playlist_id]

        def restore_playlist() -> None:
            self._set_playlist(
                playlist_id, playlist, lambda: self._repository.restore_playlist(playlist)
            )
            self.open_requested.emit(playlist_id)

        self._remove_playlist(playlist_id)
        self._notifier.notify_undoable(f"Deleted “{playlist.name}”.", restore_playlist)

    def _remove_playlist(self, playlist_id: int) -> None:
        self._set_playlist(playlist_id, None, lambda: self._repository.delete_playlist(playlist_id))

    def _update_fields(
        self, playlist_id: int, write: Callable[[], object], **fields: object
    ) -> None:
        if playlist := self.playlists.get(playlist_id):
            self._set_playlist(playlist_id, msgspec.structs.replace(playlist, **fields), write)

    def _set_playlist(
        self, playlist_id: int, playlist: Playlist | None, write: Callable[[], object] | None = None
    ) -> None:
        """Set the in-memory playlist, or remove it if `playlist` is None. `write` stores that."""
        if playlist:
            self.playlists[playlist_id] = playlist
        else:
            self.playlists.pop(playlist_id, None)
        if playlist_id == DRAFT_ID:
            encoded_draft = msgspec.json.encode(playlist).decode() if playlist else ""
            self._ui_settings.setValue("draft", encoded_draft)
        else:
            if write:
                self._task_runner.submit_task(write, executor=Executor.WRITE)
            self.load_playlists()
        self.changed.emit()
