"""The radio that auto-queue follows: starting it, leaving it, and describing it."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QObject, Signal

from engine.engine import Engine
from engine.errors import SegueError
from engine.recommend.types import MixRequest
from engine.store.types import Topic
from player_ext.settings import set_auto_queue_enabled
from player_ext.state import Capability, PlaybackStatus
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner

MAX_SEED_TRACKS = 500


def create_track_request(track_ids: Sequence[int]) -> MixRequest:
    return MixRequest(tracks=tuple(track_ids[:MAX_SEED_TRACKS]))


class RadioService(QObject):
    changed = Signal()

    def __init__(
        self,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        notifier: Notifier,
        playback: PlaybackService,
    ) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._revision_poller = revision_poller
        self._notifier = notifier
        self._playback = playback
        self._request = MixRequest()
        self.description = ""
        revision_poller.subscribe_to_topics((Topic.SETTINGS,), self.load_radio)

    @property
    def is_on(self) -> bool:
        return not self._request.is_empty

    def load_radio(self) -> None:
        def read_radio() -> tuple[MixRequest, str]:
            mixes = self._engine.mixes
            request = mixes.get_radio()
            return request, mixes.describe_request(request)

        def show_radio(result: tuple[MixRequest, str]) -> None:
            if result[0] != self._request:
                self._request, self.description = result
                self.changed.emit()

        self._task_runner.submit_task(
            read_radio, show_radio, executor=Executor.RECOMMENDATIONS, key=self
        )

    def start_radio(self, request: MixRequest, first_track_id: int | None = None) -> None:
        """Make auto-queue follow `request`, and play `first_track_id` or else its best track.

        If that track is already playing, it continues.
        """
        playback = self._playback
        if Capability.ENQUEUE not in playback.state.capabilities:
            is_absent = playback.state.status is PlaybackStatus.ABSENT
            cause = "is not running" if is_absent else "does not let Segue queue"
            self._notifier.notify_user(f"No radio: {playback.player_name} {cause}.")
            return
        engine = self._engine
        player_id = playback.player_id
        get_playable = playback.get_playable_provider()

        def store_radio() -> tuple[int, str | None]:
            track_id = first_track_id
            reason = None
            if track_id is None:
                mix = engine.mixes.create_mix(request, 1, at=time.time(), playable=get_playable())
                if not mix.track_ids:
                    raise SegueError(mix.message)
                track_id = mix.track_ids[0]
                reason = mix.recommendations[0].reason
            engine.mixes.set_radio(request, at=time.time())
            set_auto_queue_enabled(engine.settings, player_id, True)
            return track_id, reason

        def play_track(selection: tuple[int, str | None]) -> None:
            track_id, reason = selection
            self._apply_change()
            current_track = playback.current_track
            if current_track and current_track.id == track_id and playback.state.is_active:
                playback.send_command(lambda player: player.start_playback())
            elif reason is None:
                playback.replace_queue([track_id])
            else:
                playback.replace_queue_with_recommendation(track_id, reason)

        self._task_runner.submit_task(store_radio, play_track, executor=Executor.RECOMMENDATIONS)

    def leave_radio(self) -> None:
        self._task_runner.submit_task(
            lambda: self._engine.mixes.set_radio(MixRequest(), at=time.time()),
            lambda _: self._apply_change(),
            executor=Executor.RECOMMENDATIONS,
        )

    def _apply_change(self) -> None:
        self.load_radio()
        self._revision_poller.poll_revisions()
        self._playback.refresh_auto_queue()
