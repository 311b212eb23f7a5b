"""Queue editing and auto-queue, in the back ends that expose their queue."""

import pytest
from msgspec.structs import replace

from engine.recommend.settings import DiscoverySettings
from engine.recommend.types import FeedbackKind
from player_ext import auto_queue
from player_ext.settings import set_auto_queue_enabled, set_recording_enabled
from player_ext.state import PlaybackStatus, RepeatMode
from tests.support.players import wait_for_plays, wait_until

pytestmark = pytest.mark.parametrize("start_backend", ["builtin", "mpd"], indirect=True)


def wait_for_replacement(harness, entries, count=3):
    """Wait until none of `entries` is upcoming, and return the `count` new recommendations."""
    keys = {entry.key for entry in entries}
    wait_until(lambda: keys.isdisjoint(entry.key for entry in harness.state.upcoming))
    return harness.wait_for_recommendations(count)


def get_tracks(entries):
    return [entry.track for entry in entries]


@pytest.fixture
def harness(start_backend, tracks):
    """Plays the first track, with auto-queue enabled."""
    harness = start_backend(auto_queue=True)
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    return harness


def test_the_queue_can_be_edited_during_playback(start_backend, tracks):
    harness = start_backend()
    player = harness.player

    def wait_for_queue(*track_indices):
        expected_titles = [f"Song {index}" for index in track_indices]
        wait_until(lambda: harness.get_queue_titles() == expected_titles)
        return [entry.key for entry in harness.state.queue]

    player.enqueue_tracks(tracks[:3])
    keys = wait_for_queue(0, 1, 2)
    assert harness.state.status is PlaybackStatus.STOPPED
    player.jump_to_entry(keys[1])
    harness.wait_for_start(1)
    player.play_next(tracks[3:5])
    keys = wait_for_queue(0, 1, 3, 4, 2)
    player.move_entries([keys[0], keys[4]], before_key=keys[3])
    wait_for_queue(1, 3, 0, 2, 4)
    player.move_entries([keys[2]], before_key=None)
    player.remove_entries([keys[4]])
    wait_for_queue(1, 0, 4, 3)
    player.insert_tracks(tracks[5:7], before_key=keys[1])
    player.insert_tracks(tracks[7:8], before_key=keys[4])
    wait_for_queue(5, 6, 1, 0, 4, 3, 7)
    assert harness.state.current.track == tracks[1]
    player.set_volume(0.4)
    player.clear_queue()
    wait_for_queue(1)
    assert (harness.state.status, harness.state.volume) == (PlaybackStatus.PLAYING, 0.4)
    assert len(harness.started_entries) == 1


def test_an_enqueued_track_precedes_and_replaces_the_recommendations(harness, tracks):
    original = harness.wait_for_recommendations()
    harness.player.enqueue_tracks([tracks[5]])
    replacements = wait_for_replacement(harness, original, count=2)

    assert get_tracks(harness.state.upcoming) == [tracks[5], *get_tracks(replacements)]


def test_the_current_play_is_available_while_its_track_loads(start_backend, tracks):
    harness = start_backend()
    observations = []
    harness.controller.add_event_handler(
        lambda _: observations.append(
            (harness.state.is_active, harness.controller.get_current_play())
        )
    )
    harness.player.play_now(tracks[:1])
    harness.wait_for_start(1)
    harness.wait_until_idle()

    assert {play.track_id for is_active, play in observations if is_active} == {tracks[0].id}


def test_one_skip_retains_the_recommendations_and_two_replace_them(harness):
    initial = harness.wait_for_recommendations()
    harness.player.skip_to_next()
    harness.wait_for_start(2)
    after_one_skip = wait_for_replacement(harness, initial[:1])
    assert after_one_skip[:2] == initial[1:]
    harness.player.skip_to_next()

    assert harness.wait_for_start(3) == initial[1]
    after_two_skips = wait_for_replacement(harness, after_one_skip)
    harness.play_to_end()  # A positive play ends the streak of skips, which reseeds again.
    assert harness.wait_for_start(4) == after_two_skips[0]
    wait_for_replacement(harness, after_two_skips)


def test_feedback_and_the_dial_replace_recommendations_but_other_settings_do_not(harness, engine):
    entries = harness.wait_for_recommendations()
    harness.player.pause_playback()
    set_recording_enabled(engine.settings, "mpris:vlc", False)
    harness.controller.refresh_auto_queue()
    harness.wait_until_idle()
    assert harness.wait_for_recommendations() == entries

    engine.settings.update_section(DiscoverySettings, dial=1.0)
    harness.controller.refresh_auto_queue()
    entries = wait_for_replacement(harness, entries)
    engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, entries[0].track.id, 0.0)
    harness.controller.refresh_auto_queue()

    assert entries[0].track not in get_tracks(wait_for_replacement(harness, entries))
    assert harness.state.status is PlaybackStatus.PAUSED


def test_a_removed_recommendation_is_not_queued_again(harness):
    removed = harness.wait_for_recommendations()[-1]
    harness.player.remove_entries([removed.key])

    assert removed.track not in get_tracks(wait_for_replacement(harness, [removed]))


def test_auto_queue_ignores_a_state_until_it_has_derived_the_feedback(harness):
    entries = harness.wait_for_recommendations()
    harness.player.pause_playback()
    harness.wait_until_idle()
    updates = []
    harness.player.apply_queue_update = updates.append
    # A player assigns `state` before it emits the event that reports the removal.
    harness.player.state = replace(harness.state, upcoming=tuple(entries[:-1]))
    harness.controller.refresh_auto_queue()
    wait_until(lambda: updates or harness.controller.is_idle)

    assert updates == []


def test_repeat_mode_and_disabling_remove_only_the_recommendations(harness, engine, tracks):
    harness.player.enqueue_tracks([tracks[5]])
    harness.wait_for_recommendations(2)
    harness.player.set_repeat(RepeatMode.ALL)
    wait_until(lambda: harness.get_queue_titles() == ["Song 0", "Song 5"])
    harness.player.set_repeat(RepeatMode.OFF)
    harness.wait_for_recommendations(2)
    set_auto_queue_enabled(engine.settings, harness.player.id, False)
    harness.controller.refresh_auto_queue()
    wait_until(lambda: len(harness.state.queue) == 2)

    assert harness.get_queue_titles() == ["Song 0", "Song 5"]


def test_private_mode_records_no_play_and_repeats_no_track(start_backend, engine, tracks):
    engine.history.set_private(True)
    harness = start_backend(auto_queue=True)
    harness.player.play_now(tracks[:1])
    for count in range(1, 6):
        harness.wait_for_start(count)
        harness.wait_for_recommendations()
        harness.play_to_end()
    harness.wait_for_start(6)
    harness.close()

    track_ids = [entry.track.id for entry in harness.started_entries]
    assert len(set(track_ids)) == len(track_ids)
    assert wait_for_plays(engine) == []
    journal_paths = engine.paths.data_directory.glob("players/*journal*")
    assert not [path for path in journal_paths if "Song" in path.read_text()]


def test_cleared_recommendations_may_return_after_a_new_selection(harness, tracks, engine):
    cleared_ids = {entry.track.id for entry in harness.wait_for_recommendations()}
    selected, *others = (track for track in tracks[1:] if track.id not in cleared_ids)
    harness.player.clear_queue()
    wait_until(lambda: cleared_ids.isdisjoint(entry.track.id for entry in harness.state.upcoming))
    for track in others:
        engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, track.id, 0.0)
    harness.player.play_now([selected])

    wait_until(lambda: {entry.track.id for entry in harness.state.upcoming} == cleared_ids)


def test_feedback_from_another_process_reaches_a_paused_player(harness, engine, monkeypatch):
    monkeypatch.setattr(auto_queue, "POLL_INTERVAL_SECONDS", 0.1)
    entries = harness.wait_for_recommendations()
    harness.player.pause_playback()
    harness.wait_until_idle()
    engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, entries[0].track.id, 0.0)

    wait_for_replacement(harness, entries)
    assert harness.state.status is PlaybackStatus.PAUSED


def test_running_out_of_tracks_is_reported_once(start_backend, tracks, engine):
    harness = start_backend(auto_queue=True)
    for track in tracks:
        engine.feedback.add_entry(FeedbackKind.NEVER_TRACK, track.id, 0.0)
    harness.player.play_now(tracks[:1])
    wait_until(lambda: harness.error_messages)
    harness.controller.refresh_auto_queue()
    harness.wait_until_idle()

    (message,) = harness.error_messages
    assert "is excluded" in message


def test_stopping_after_too_many_playback_errors_is_reported(start_backend, tracks, monkeypatch):
    monkeypatch.setattr(auto_queue, "MAX_CONSECUTIVE_ERRORS", 0)
    harness = start_backend(auto_queue=True)
    harness.player.play_now(tracks[:1])

    (message,) = wait_until(lambda: harness.error_messages)
    assert "in a row failed to play" in message
    assert not harness.state.upcoming
