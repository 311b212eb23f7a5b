"""The actions that ask the recommender for a mix, a path or a smoother order."""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from engine.engine import Engine
from engine.errors import BadInputError
from engine.playlists.playlist import Playlist, PlaylistEntry
from engine.recommend.types import Mix, MixRequest
from ui.desktop.services.mix_model import MixModel
from ui.desktop.services.navigator import HOME_PAGE, MixLength, MixLocation, Navigator
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.factories import Callback, create_action
from ui.desktop.widgets.prompts import ask_confirmation, ask_name
from ui.desktop.widgets.text import capitalize_first

DEFAULT_LENGTH = MixLength(track_count=30)
MIN_REORDERED_TRACKS = 3
_EMPTY_REQUEST = MixRequest()


class MixActions:
    """Its prompts open over `parent`. Their modules are imported on first use."""

    def __init__(
        self,
        parent: QWidget,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        notifier: Notifier,
        playback: PlaybackService,
        playlist_model: PlaylistModel,
        mix_model: MixModel,
        navigator: Navigator,
        on_destinations: Callback,
    ) -> None:
        self._parent = parent
        self._engine = engine
        self._task_runner = task_runner
        self._notifier = notifier
        self._playback = playback
        self._playlist_model = playlist_model
        self._mix_model = mix_model
        self._navigator = navigator
        self.menu_actions = (
            create_action("Build a mix…", self.ask_mix, "Ctrl+Shift+M"),
            create_action("Path between two tracks…", self.ask_path),
            create_action("Keep mixes in a folder or MPD…", on_destinations),
        )

    def ask_mix(
        self,
        request: MixRequest = _EMPTY_REQUEST,
        length: MixLength = DEFAULT_LENGTH,
        error: str = "",
    ) -> None:
        """Open the mix builder, filled in from `request`. It reopens if the engine refuses that."""
        from ui.desktop.dialogs.mix_builder import MixForm

        names = [
            playlist.name for playlist in self._playlist_model.playlists.values() if playlist.id
        ]
        form = MixForm(self._engine, self._task_runner, request, length, names)
        form.show_error(error)

        def build_mix(new_request: MixRequest, new_length: MixLength) -> None:
            def handle_error(exception: BaseException) -> None:
                if isinstance(exception, BadInputError):
                    self.ask_mix(new_request, new_length, str(exception))
                else:
                    self._notifier.report_error(exception)

            self._create_mix(
                new_request, new_length, 0, self._navigator.open_location, handle_error
            )

        form.open_dialog(self._parent, build_mix)

    def ask_path(self, track_ids: Sequence[int] = ()) -> None:
        """Ask for a path's ends. `track_ids` and the playing track supply the initial ones."""
        from ui.desktop.dialogs.path_form import PathForm

        current_track = self._playback.current_track
        end_ids = [*track_ids[:1], *track_ids[1:][-1:]]
        if current_track and len(end_ids) < 2 and current_track.id not in end_ids:
            end_ids.insert(0, current_track.id)
        PathForm(self._engine, self._task_runner, end_ids).open_dialog(
            self._parent, self._open_path
        )

    def open_mix(self, request: MixRequest) -> None:
        self._create_mix(request, DEFAULT_LENGTH, 0, self._navigator.open_location)

    def refresh_mix(self, location: MixLocation) -> None:
        """Replace the open mix with other tracks for the same request."""
        self._create_mix(
            location.mix.request,
            location.length or DEFAULT_LENGTH,
            location.refresh_count + 1,
            self._navigator.replace_location,
        )

    def ask_save(self, location: MixLocation) -> None:
        mix = location.mix
        length = location.length or MixLength(len(mix.track_ids) or DEFAULT_LENGTH.track_count)

        def save_mix(name: str) -> None:
            self._mix_model.save_mix(
                name,
                mix.request,
                length,
                lambda saved_mix: self._navigator.replace_location(MixLocation(saved_mix)),
            )

        ask_name(self._parent, "Save the mix", mix.name, save_mix)

    def ask_delete(self, mix: Mix) -> None:
        def delete_mix() -> None:
            self._mix_model.delete_mix(mix.name)
            self._navigator.replace_location(HOME_PAGE)

        ask_confirmation(self._parent, f"Delete the mix “{mix.name}”?", "Delete", delete_mix)

    def reorder_playlist(self, playlist: Playlist) -> None:
        """Order the tracks for smooth transitions, undoably. Missing entries go last."""
        if len(playlist.track_ids) < MIN_REORDERED_TRACKS:
            self._notifier.notify_user(f"Reordering needs at least {MIN_REORDERED_TRACKS} tracks.")
            return
        engine = self._engine

        def compute_order() -> Mix:
            track_ids = engine.tracks.resolve_merged_ids(playlist.track_ids)
            return engine.mixes.reorder_tracks(track_ids, at=time.time())

        def apply_order(mix: Mix) -> None:
            current = self._playlist_model.playlists.get(playlist.id)
            if not current or current.entries != playlist.entries:
                self._notifier.notify_user(
                    "The playlist changed meanwhile, so it was not reordered."
                )
            elif mix.track_ids == playlist.track_ids:
                self._notifier.notify_user(mix.message or "It is already in its smoothest order.")
            else:
                message = f"Reordered “{playlist.name}” for smooth transitions. {mix.message}"
                entries: list[PlaylistEntry] = [*mix.track_ids, *playlist.missing]
                self._playlist_model.replace_entries(playlist.id, entries, message.strip())

        self._task_runner.submit_task(compute_order, apply_order, executor=Executor.RECOMMENDATIONS)

    def _create_mix(
        self,
        request: MixRequest,
        length: MixLength,
        refresh_count: int,
        on_success: Callable[[MixLocation], object],
        on_error: Callable[[BaseException], object] | None = None,
    ) -> None:
        get_playable = self._playback.get_playable_provider()

        def create_location() -> MixLocation:
            mix = self._engine.mixes.create_mix(
                request,
                length.track_count,
                at=time.time(),
                seconds=length.seconds,
                playable=get_playable(),
                refresh=refresh_count,
            )
            if not request.has_seeds:  # a seed's name keeps its own case
                mix = replace(mix, name=capitalize_first(mix.name))
            return MixLocation(mix, length, refresh_count)

        self._task_runner.submit_task(
            create_location,
            on_success,
            executor=Executor.RECOMMENDATIONS,
            key=self,
            on_error=on_error,
        )

    def _open_path(self, start_track_id: int, end_track_id: int, track_count: int) -> None:
        get_playable = self._playback.get_playable_provider()
        self._task_runner.submit_task(
            lambda: self._engine.mixes.find_path(
                start_track_id, end_track_id, track_count, at=time.time(), playable=get_playable()
            ),
            lambda mix: self._navigator.open_location(MixLocation(mix)),
            executor=Executor.RECOMMENDATIONS,
            key=self,
        )
