"""The actions on selected tracks, shared by the menu bar and every context menu."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QMenu, QWidget

from engine.engine import Engine
from engine.formatting import format_count
from engine.library.types import Grouping, LibraryGroup
from engine.recommend.types import LOVE_STARS, FeedbackKind
from player_ext.state import UNSAVED_TRACK_ID, Capability
from ui.desktop.services.navigator import Navigator
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.radio import RadioService, create_track_request
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.widgets.factories import create_popup_menu
from ui.desktop.widgets.prompts import ask_name
from ui.desktop.widgets.text import escape_menu_text

type TrackHandler = Callable[[Sequence[int]], object]


class _MenuItem(NamedTuple):
    text: str
    shortcut: str
    handler: TrackHandler
    required_capability: Capability = Capability.NONE


def filter_saved_ids(track_ids: Iterable[int]) -> list[int]:
    """Drop `UNSAVED_TRACK_ID`, which marks an external player's song that is not in the store."""
    return [track_id for track_id in track_ids if track_id != UNSAVED_TRACK_ID]


def _describe_stars(stars: int) -> str:
    return format_count(stars, "star") if stars else "No rating"


class TrackActions:
    """Plays, queues, continues, rates and gives feedback on tracks. Prompts open over `parent`."""

    def __init__(
        self,
        parent: QWidget,
        *,
        engine: Engine,
        store_writer: StoreWriter,
        notifier: Notifier,
        playback: PlaybackService,
        playlist_model: PlaylistModel,
        track_cache: TrackCache,
        task_runner: TaskRunner,
        navigator: Navigator,
        radio: RadioService,
        mix_actions: MixActions,
    ) -> None:
        self._task_runner = task_runner
        self._navigator = navigator
        self._radio = radio
        self._mix_actions = mix_actions
        self._parent = parent
        self._engine = engine
        self._store_writer = store_writer
        self._notifier = notifier
        self._playback = playback
        self._playlist_model = playlist_model
        self._track_cache = track_cache

    def create_context_menu(self, track_ids: Sequence[int], parent: QWidget) -> QMenu:
        """Return a menu of actions on `track_ids`. It is deleted when it closes."""
        menu = create_popup_menu(parent)
        self.populate_menu(menu, lambda: track_ids, shortcuts=False)
        return menu

    def populate_menu(
        self, menu: QMenu, get_selected_ids: Callable[[], Sequence[int]], shortcuts: bool = True
    ) -> None:
        """Add the actions to `menu`. Each calls `get_selected_ids` when it is triggered.

        With `shortcuts`, actions have key bindings and are always enabled. Without, those that
        the current player does not support are disabled.
        """
        add_items = partial(self._add_items, get_selected_ids, shortcuts)
        mix_actions = self._mix_actions
        never_item = self._create_feedback_item(FeedbackKind.NEVER_TRACK, "Ctrl+Shift+D")
        if not shortcuts and (track_count := len(get_selected_ids())) > 1:
            never_item = never_item._replace(text=f"Never these {track_count:,} tracks")
        add_items(menu, *self._create_playback_items())
        menu.addSeparator()
        add_items(
            menu,
            _MenuItem("Start radio", "Ctrl+G", self.start_radio),
            _MenuItem(
                "Build a mix from these tracks…",
                "",
                lambda track_ids: mix_actions.ask_mix(create_track_request(track_ids)),
            ),
            _MenuItem("Find a path…", "Ctrl+P", mix_actions.ask_path),
            _MenuItem("Continue from these tracks", "Ctrl+K", self.continue_tracks),
        )
        self._add_playlist_menu(menu, get_selected_ids)
        menu.addSeparator()
        add_items(
            menu,
            _MenuItem("Go to album", "Alt+A", partial(self.open_group, Grouping.ALBUM)),
            _MenuItem("Go to artist", "Alt+R", partial(self.open_group, Grouping.ARTIST)),
        )
        menu.addSeparator()
        add_items(menu, _MenuItem("Love", "Ctrl+Shift+L", partial(self.rate_tracks, LOVE_STARS)))
        rating_items = (
            _MenuItem(_describe_stars(stars), f"Alt+{stars}", partial(self.rate_tracks, stars))
            for stars in range(LOVE_STARS, -1, -1)
        )
        add_items(menu.addMenu("Rate"), *rating_items)
        add_items(
            menu,
            self._create_feedback_item(FeedbackKind.MORE_LIKE_THIS, "Ctrl+L"),
            self._create_feedback_item(FeedbackKind.NOT_NOW, "Ctrl+D"),
            never_item,
            self._create_feedback_item(FeedbackKind.NEVER_ARTIST),
        )
        menu.addSeparator()

    def add_collection_items(self, menu: QMenu, track_ids: Sequence[int]) -> None:
        """Add the actions for all the tracks of an album, artist, mix or the like.

        Feedback and ratings are omitted, because they would apply to each of `track_ids`.
        """
        continue_item = _MenuItem("Continue as a playlist", "", self.continue_tracks)
        self._add_items(
            lambda: track_ids, False, menu, *self._create_playback_items(), continue_item
        )
        self._add_playlist_menu(menu, lambda: track_ids)

    def apply_to_selection(
        self, get_selected_ids: Callable[[], Sequence[int]], handler: TrackHandler
    ) -> None:
        """Call `handler` with the selected tracks, or tell the user why there are none."""
        selected_ids = get_selected_ids()
        if track_ids := filter_saved_ids(selected_ids):
            handler(track_ids)
        elif selected_ids:
            self._notifier.notify_user("That is not in the library.")
        else:
            self._notifier.notify_user("Select some tracks first.")

    def start_radio(self, track_ids: Sequence[int]) -> None:
        self._radio.start_radio(create_track_request(track_ids), first_track_id=track_ids[0])

    def open_group(self, grouping: Grouping, track_ids: Sequence[int]) -> None:
        """Open the page of the first track's album or artist."""
        engine = self._engine

        def find_groups() -> list[LibraryGroup]:
            current_ids = engine.tracks.resolve_merged_ids(track_ids[:1])
            return engine.search.find_track_groups(grouping, current_ids)

        def open_first(groups: list[LibraryGroup]) -> None:
            if groups:
                self._navigator.open_location(groups[0])
            else:
                self._notifier.notify_user(f"That track has no {grouping} in your library.")

        self._task_runner.submit_task(find_groups, open_first, key=self._navigator)

    def rate_tracks(self, stars: int, track_ids: Sequence[int]) -> None:
        """Rate the songs of `track_ids` as one undoable action. `stars` 0 clears the rating."""
        engine = self._engine

        def store_rating() -> tuple[dict[int, float], str]:
            with engine.write_transaction():
                old_ratings = engine.ratings.get_ratings(track_ids)
                engine.ratings.set_rating(track_ids, stars, time.time())
                (first_track,) = engine.tracks.get_current_tracks(track_ids[:1]).values()
            is_single = len(track_ids) == 1
            subject = first_track.tags.title if is_single else format_count(len(track_ids), "track")
            return old_ratings, subject

        def restore_ratings(old_ratings: dict[int, float]) -> None:
            with engine.write_transaction():
                # Clearing first uncovers ratings from tags, which must not become Segue's own.
                engine.ratings.set_rating(track_ids, 0, time.time())
                current_ratings = engine.ratings.get_ratings(track_ids)
                for track_id, rating in old_ratings.items():
                    if current_ratings.get(track_id) != rating:
                        engine.ratings.set_rating([track_id], max(round(rating), 1), time.time())

        def offer_undo(result: tuple[dict[int, float], str]) -> None:
            old_ratings, subject = result
            self._notifier.notify_undoable(
                f"{'Loved' if stars == LOVE_STARS else _describe_stars(stars)}: {subject}",
                lambda: self._store_writer.submit_write(lambda: restore_ratings(old_ratings)),
            )

        self._store_writer.submit_write(store_rating, offer_undo)

    def toggle_rating(self, track_id: int, stars: int) -> None:
        """Set `stars`, or clear the rating if the track already has that many."""
        has_stars = self._track_cache.ratings.get(track_id) == stars
        self.rate_tracks(0 if has_stars else stars, [track_id])

    def create_playlist(self, track_ids: Sequence[int] = ()) -> None:
        ask_name(
            self._parent,
            "New playlist",
            "New playlist",
            lambda name: self._playlist_model.create_playlist(name, track_ids),
        )

    def continue_tracks(self, track_ids: Sequence[int]) -> None:
        """Start a draft playlist from `track_ids`."""
        first_track = self._track_cache.get_track(track_ids[0]) if track_ids else None
        name = f"From {first_track.tags.title}" if first_track else "New playlist"
        self._playlist_model.start_draft(name, track_ids)

    def continue_queue(self) -> None:
        """Start a draft playlist from the queue entries that the user added."""
        track_ids = filter_saved_ids(
            entry.track.id
            for entry in self._playback.state.queue
            if entry.track and not entry.is_recommendation
        )
        if track_ids:
            self._playlist_model.start_draft("From the queue", track_ids)
        else:
            self._notifier.notify_user("Queue some tracks of your own first.")

    def give_feedback(
        self, kind: FeedbackKind, track_ids: Sequence[int], playlist_id: int | None = None
    ) -> None:
        """Store one feedback entry per track, as a single undoable action."""
        engine = self._engine

        def add_entries() -> tuple[list[int], str]:
            with engine.write_transaction():
                entry_ids = [
                    engine.feedback.add_entry(kind, track_id, time.time(), playlist_id)
                    for track_id in track_ids
                ]
                (first_track,) = engine.tracks.get_current_tracks(track_ids[:1]).values()
            if len(track_ids) != 1:
                return entry_ids, format_count(len(track_ids), "track")
            tags = first_track.tags
            return entry_ids, tags.artist if kind is FeedbackKind.NEVER_ARTIST else tags.title

        def remove_entries(entry_ids: list[int]) -> None:
            for entry_id in entry_ids:
                engine.feedback.remove_entry(entry_id)

        def offer_undo(result: tuple[list[int], str]) -> None:
            entry_ids, subject = result
            self._notifier.notify_undoable(
                f"{kind.label}: {subject}",
                lambda: self._store_writer.submit_write(lambda: remove_entries(entry_ids)),
            )

        self._store_writer.submit_write(add_entries, offer_undo)

    def _create_playback_items(self) -> tuple[_MenuItem, ...]:
        playback = self._playback
        return (
            _MenuItem("Play now", "Ctrl+Return", playback.play_now, Capability.PLAY_NOW),
            _MenuItem("Play next", "Ctrl+Shift+E", playback.play_next, Capability.EDIT_QUEUE),
            _MenuItem("Add to the queue", "Ctrl+E", self._enqueue_tracks, Capability.ENQUEUE),
        )

    def _create_feedback_item(self, kind: FeedbackKind, shortcut: str = "") -> _MenuItem:
        return _MenuItem(kind.label, shortcut, partial(self.give_feedback, kind))

    def _add_items(
        self,
        get_selected_ids: Callable[[], Sequence[int]],
        shortcuts: bool,
        menu: QMenu,
        *items: _MenuItem,
    ) -> None:
        def trigger_item(item: _MenuItem, _checked: bool = False) -> None:
            self.apply_to_selection(get_selected_ids, item.handler)

        for item in items:
            action = menu.addAction(item.text, partial(trigger_item, item))
            if shortcuts:
                action.setShortcut(item.shortcut)
            else:
                action.setEnabled(item.required_capability in self._playback.state.capabilities)

    def _add_playlist_menu(
        self, parent_menu: QMenu, get_selected_ids: Callable[[], Sequence[int]]
    ) -> None:
        menu = parent_menu.addMenu("Add to a playlist")
        add_items = partial(self._add_items, get_selected_ids, False, menu)

        def list_playlists() -> None:
            menu.clear()
            add_items(_MenuItem("New playlist…", "", self.create_playlist))
            menu.addSeparator()
            for playlist in self._playlist_model.playlists.values():
                handler = partial(self._playlist_model.append_tracks, playlist.id)
                add_items(_MenuItem(escape_menu_text(playlist.name), "", handler))

        menu.aboutToShow.connect(list_playlists)

    def _enqueue_tracks(self, track_ids: Sequence[int]) -> None:
        self._playback.enqueue_tracks(track_ids)
        self._notifier.notify_user(f"Queued {format_count(len(track_ids), 'track')}.")
