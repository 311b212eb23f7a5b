from engine.library.move_queries import find_moved_tracks
from engine.library.track import Tags
from tests.support.library import add_tracks


def add_server_tracks(engine, tags):
    songs = {f"new/{index}.flac": each for index, each in enumerate(tags)}
    track_ids = engine.create_mpd_song_repository().save_songs(songs)
    return [track_ids[path] for path in songs]


def make_tags(duration, album="Harbour"):
    return Tags("Gull", "Ash", album, duration=duration)


def test_the_nearest_duration_on_the_same_album_is_chosen(engine):
    durations = (200.0, 200.5, 200.75, 201.5, None)
    removed_ids = add_tracks(engine, map(make_tags, durations))
    copies = [make_tags(200.0, "Best of Ash"), *map(make_tags, (200.75, 200.125, 200.125, None))]
    copy_ids = add_server_tracks(engine, copies)

    with engine.store.read_transaction() as db:
        target_ids = find_moved_tracks(db, removed_ids, "mpd_songs", 0.5)

    assert list(map(target_ids.get, removed_ids)) == [
        copy_ids[2],
        copy_ids[1],
        copy_ids[1],
        None,
        None,
    ]


def test_the_work_is_linear_in_the_number_of_copies(engine):
    count = 500
    removed_ids = add_tracks(engine, [make_tags(200.0)] * count)
    copy_ids = add_server_tracks(engine, [make_tags(200.0)] * count)
    instructions = []

    with engine.store.read_transaction() as db:
        db.set_progress_handler(lambda: instructions.append(None), 1)
        target_ids = find_moved_tracks(db, removed_ids, "mpd_songs", 0.1)
        db.set_progress_handler(None, 1)

    assert target_ids == dict.fromkeys(removed_ids, min(copy_ids))
    assert len(instructions) < 200 * count
