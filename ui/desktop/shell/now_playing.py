"""The bar at the bottom of the window: the current track, the player and its controls."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QWidget

from engine.formatting import format_duration
from engine.library.types import Grouping
from engine.recommend.types import LOVE_STARS
from player_ext.state import Capability, PlaybackStatus
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.shell.playback_actions import PlaybackActions
from ui.desktop.tracks.cover import CoverWidget
from ui.desktop.tracks.track_actions import TrackActions, TrackHandler
from ui.desktop.widgets.controls import Slider
from ui.desktop.widgets.factories import (
    LinkLabel,
    create_button,
    create_label,
    create_tool_button,
)
from ui.desktop.widgets.icons import RADIO_ICON, get_icon
from ui.desktop.widgets.layout import STRETCH, create_column, create_row, wrap_layout
from ui.desktop.widgets.paint import ALIGN_RIGHT
from ui.desktop.widgets.text import escape_menu_text, join_with_dots

POSITION_UPDATE_INTERVAL_MS = 250
# (row, column, row span, column span) of the track, button, timeline and output sections.
_FULL_GRID_CELLS = ((0, 0, 2, 1), (0, 1, 1, 1), (1, 1, 1, 1), (0, 2, 2, 1))
_COMPACT_GRID_CELLS = ((0, 0, 1, 3), (2, 0, 1, 1), (1, 0, 1, 3), (2, 1, 1, 2))


class NowPlayingBar(QFrame):
    def __init__(
        self,
        *,
        playback: PlaybackService,
        artwork_cache: ArtworkCache,
        playback_actions: PlaybackActions,
        track_cache: TrackCache,
        track_actions: TrackActions,
        player_menu: QMenu,
    ) -> None:
        super().__init__()
        self.setObjectName("bar")
        self._playback = playback
        self._track_cache = track_cache
        self._track_actions = track_actions
        self._unmuted_volume = 100
        self._sections = (
            self._create_track_section(artwork_cache),
            self._create_button_section(playback_actions),
            self._create_timeline_section(),
            self._create_output_section(playback_actions, player_menu),
        )
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(12, 6, 14, 6)
        self._grid.setVerticalSpacing(0)
        self._position_timer = QTimer(self, interval=POSITION_UPDATE_INTERVAL_MS)
        self._position_timer.timeout.connect(self._update_position)
        track_cache.changed.connect(self._update_love_button)
        playback.changed.connect(self._update_widgets)
        self._update_widgets()

    def set_compact(self, is_compact: bool) -> None:
        cells = _COMPACT_GRID_CELLS if is_compact else _FULL_GRID_CELLS
        for section, cell in zip(self._sections, cells, strict=True):
            self._grid.removeWidget(section)
            self._grid.addWidget(section, *cell)
        for column, stretch in enumerate((0, 1, 0) if is_compact else (3, 4, 3)):
            self._grid.setColumnStretch(column, stretch)
        for widget in (self._volume_controls, self.love_button, self._radio_button):
            widget.setVisible(not is_compact)

    def _get_shown_ids(self) -> list[int]:
        track = self._playback.state.preview_track or self._playback.current_track
        return [track.id] if track else []

    def _bind_to_track(self, handler: TrackHandler) -> Callable[[], None]:
        """Return a callback that passes the shown track, if there is one, to `handler`."""

        def apply_handler() -> None:
            if self._get_shown_ids():
                self._track_actions.apply_to_selection(self._get_shown_ids, handler)

        return apply_handler

    def _create_track_section(self, artwork_cache: ArtworkCache) -> QWidget:
        self._cover = CoverWidget(artwork_cache)
        open_group = self._track_actions.open_group
        self.title_label = LinkLabel(
            "strong", self._bind_to_track(partial(open_group, Grouping.ALBUM))
        )
        self.subtitle_label = LinkLabel(
            "dim", self._bind_to_track(partial(open_group, Grouping.ARTIST))
        )
        labels = create_column(STRETCH, self.title_label, self.subtitle_label, STRETCH, spacing=1)
        section = wrap_layout(create_row(self._cover, labels, spacing=12))

        def show_menu(position: QPoint) -> None:
            if track_ids := self._get_shown_ids():
                menu = self._track_actions.create_context_menu(track_ids, self)
                menu.popup(section.mapToGlobal(position))

        section.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        section.customContextMenuRequested.connect(show_menu)
        return section

    def _create_button_section(self, actions: PlaybackActions) -> QWidget:
        def toggle_love(track_ids: Sequence[int]) -> None:
            self._track_actions.toggle_rating(track_ids[0], LOVE_STARS)

        self.love_button = create_tool_button(
            "Love", "heart-line", self._bind_to_track(toggle_love)
        )
        self._radio_button = create_tool_button(
            "Radio from this track",
            RADIO_ICON,
            self._bind_to_track(self._track_actions.start_radio),
        )
        play_button = create_tool_button("Play or pause", "", actions.play_pause, 22)
        play_button.setObjectName("primary")
        play_button.setFixedSize(38, 38)
        buttons = (
            self.love_button,
            create_tool_button("Shuffle", "", actions.shuffle, 18),
            create_tool_button("Previous", "", actions.previous, 18),
            play_button,
            create_tool_button("Next", "", actions.next, 18),
            create_tool_button("Repeat", "", actions.repeat, 18),
            self._radio_button,
        )
        return wrap_layout(create_row(STRETCH, *buttons, STRETCH, spacing=8))

    def _create_timeline_section(self) -> QWidget:
        self.position_slider = Slider("Position", 0)
        self.position_slider.setTracking(False)
        self.position_slider.setSingleStep(5)
        self.position_slider.valueChanged.connect(self._seek_to)
        self._elapsed_label = create_label(style="dim")
        self._elapsed_label.setAlignment(ALIGN_RIGHT)
        self._duration_label = create_label(style="dim")
        for label in (self._elapsed_label, self._duration_label):
            label.setMinimumWidth(self.fontMetrics().horizontalAdvance("00:00"))
        return wrap_layout(
            create_row(self._elapsed_label, self.position_slider, self._duration_label, spacing=8)
        )

    def _create_output_section(self, actions: PlaybackActions, player_menu: QMenu) -> QWidget:
        privacy_button = create_tool_button("Private listening", "", actions.private_listening)
        self.player_button = create_button("Segue", player_menu, icon_name="speaker-line")
        self.player_button.setToolTip("The player that Segue follows")
        self._mute_button = create_tool_button("Mute", "volume-up-line", self._toggle_mute)
        self.volume_slider = Slider("Volume", 100, "volume")
        self.volume_slider.setFixedWidth(90)
        self.volume_slider.valueChanged.connect(self._set_volume)
        self._volume_controls = wrap_layout(
            create_row(self._mute_button, self.volume_slider, spacing=2)
        )
        return wrap_layout(
            create_row(
                STRETCH, privacy_button, self.player_button, self._volume_controls, spacing=8
            )
        )

    def _update_widgets(self) -> None:
        state = self._playback.state
        player_name = self._playback.player_name
        if track := state.preview_track or self._playback.current_track:
            title = track.tags.title
            subtitle = join_with_dots(
                state.preview_track and "Preview", track.tags.artist, track.tags.album
            )
        elif state.status is PlaybackStatus.ABSENT:
            title = f"Waiting for {player_name}"
            subtitle = "Start it, or choose another player"
        else:
            title = state.current.label if state.current else "Nothing is playing"
            subtitle = "Not logged" if state.current else "Press play, or choose a track"
        self.title_label.setText(title)
        self.subtitle_label.setText(subtitle)
        self._cover.show_track(track)
        self.love_button.setEnabled(track is not None)
        self._radio_button.setEnabled(track is not None)
        self._update_love_button()
        self.player_button.setText(escape_menu_text(player_name))
        self.player_button.setAccessibleName(f"Player: {player_name}")
        is_seekable = (
            Capability.SEEK in state.capabilities and state.is_active and not state.preview_track
        )
        self.position_slider.setEnabled(is_seekable and bool(state.duration))
        self._volume_controls.setEnabled(Capability.VOLUME in state.capabilities)
        self._mute_button.setIcon(
            get_icon("volume-up-line" if state.volume else "volume-mute-line")
        )
        self.volume_slider.set_value_silently(round(state.volume * 100))
        if state.status is PlaybackStatus.PLAYING:
            self._position_timer.start()
        else:
            self._position_timer.stop()
        self._update_position()

    def _update_love_button(self) -> None:
        ratings = self._track_cache.ratings
        is_loved = any(ratings.get(track_id) == LOVE_STARS for track_id in self._get_shown_ids())
        self.love_button.setIcon(
            get_icon("heart-fill", "accent") if is_loved else get_icon("heart-line")
        )
        self.love_button.setToolTip("Loved. Click to clear its rating." if is_loved else "Love")

    def _update_position(self) -> None:
        state = self._playback.state
        slider = self.position_slider
        # During a preview, the state's position and duration are those of the suspended track.
        shows_times = state.current and not state.preview_track
        position = int(state.estimate_position()) if shows_times else 0
        slider.set_value_silently(position, int(state.duration or 0))
        elapsed_seconds = slider.sliderPosition() if slider.isSliderDown() else position
        self._elapsed_label.setText(format_duration(elapsed_seconds) if shows_times else "")
        self._duration_label.setText(format_duration(state.duration) if shows_times else "")

    def _seek_to(self, position_seconds: int) -> None:
        self._playback.send_command(lambda player: player.seek_to(position_seconds))

    def _set_volume(self, percent: int) -> None:
        self._playback.send_command(lambda player: player.set_volume(percent / 100))

    def _toggle_mute(self) -> None:
        volume = self.volume_slider.value()
        self.volume_slider.setValue(0 if volume else self._unmuted_volume)
        self._unmuted_volume = volume or self._unmuted_volume
