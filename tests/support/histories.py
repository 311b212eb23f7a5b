"""Builders of the files that other services and players export.

A song is `(artist, title, album)`. History builders take a list of `(song, start_time)`; a play
lasts 200 seconds by default. Library builders take a play count for each song, rate every song four
stars, and take playlists as `(name, songs)`.
"""

import calendar
import csv
import io
import json
import plistlib
import sqlite3
import time
import zipfile
from contextlib import closing
from datetime import UTC, datetime

START_TIME = 1_709_661_840  # 2024-03-05 18:04 UTC
TIDE = ("Glass Otters", "Low Tide", "Harbour")
SALT = ("Glass Otters", "Salt, Smoke", "Harbour")
BRUME = ("Café Brume", "Été", "")


def format_utc(timestamp, date_format):
    return datetime.fromtimestamp(timestamp, UTC).strftime(date_format)


def make_spotify_row(song, start, played=200, **fields):
    return {
        "ts": format_utc(start + played, "%Y-%m-%dT%H:%M:%SZ"),
        "username": "secret-name",
        "platform": "secret-device",
        "ms_played": played * 1000,
        "conn_country": "SE",
        "ip_addr": "secret-address",
        "master_metadata_track_name": song[1],
        "master_metadata_album_artist_name": song[0],
        "master_metadata_album_album_name": song[2],
        "spotify_track_uri": "spotify:track:4uLU6hMCjMI75M1A2tKUQC",
        "episode_name": None,
        "episode_show_name": None,
        "spotify_episode_uri": None,
        "reason_start": "trackdone",
        "reason_end": "trackdone",
        "shuffle": False,
        "skipped": None,
        "offline": False,
        "offline_timestamp": None,
        "incognito_mode": False,
    } | fields


def make_spotify_export(plays):
    return json.dumps([make_spotify_row(*play) for play in plays], ensure_ascii=False)


def make_spotify_basic_export(plays):
    def make_row(song, start, played=200):
        names = {"artistName": song[0], "trackName": song[1]}
        return {
            "endTime": format_utc(start + played, "%Y-%m-%d %H:%M"),
            **names,
            "msPlayed": played * 1000,
        }

    return json.dumps([make_row(*play) for play in plays])


def make_csv(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def make_lastfm_export(plays):
    return make_csv(
        (song[0], song[2], song[1], format_utc(start, "%d %b %Y %H:%M"))
        for song, start in plays[::-1]
    )


def make_lastfm_with_header_export(plays):
    rows = [
        (start, format_utc(start, "%d %b %Y, %H:%M"), song[0], "", song[2], "", song[1], "")
        for song, start in plays[::-1]
    ]
    return "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n" + make_csv(rows)


def make_lastfm_numbered_export(plays):
    rows = [
        (n, format_utc(start, "%Y-%m-%d %H:%M:%S"), *song) for n, (song, start) in enumerate(plays)
    ]
    return make_csv([("", "date", "artist", "track", "album"), *rows])


def make_listenbrainz_export(plays, **additional_info):
    def make_row(song, start):
        track = dict(zip(("artist_name", "track_name", "release_name"), song, strict=True))
        track["additional_info"] = {"duration_ms": 200_000, **additional_info}
        return {"listened_at": start, "user_name": "secret-name", "track_metadata": track}

    return "".join(json.dumps(make_row(*play)) + "\n" for play in plays)


def make_listenbrainz_array_export(plays):
    return f"[{','.join(make_listenbrainz_export(plays).splitlines())}]"


def make_rockbox_export(plays, zone="UTC"):
    def make_line(song, start, flag="L"):
        return f"{song[0]}\t{song[2]}\t{song[1]}\t1\t200\t{flag}\t{start}\t\n"

    header = f"#AUDIOSCROBBLER/1.1\n#TZ/{zone}\n#CLIENT/Rockbox secret-device\n"
    return header + "".join(make_line(*play) for play in plays)


def make_lastfmstats_export(plays):
    rows = (f'"{song[0]}";"{song[2]}";"";"{song[1]}";"{start * 1000}"\n' for song, start in plays)
    return "Artist;Album;AlbumId;Track;Date#secret-name\n" + "".join(rows)


def make_lastfm_track(song, start):
    return {
        "artist": {"mbid": "", "#text": song[0]},
        "album": {"mbid": "", "#text": song[2]},
        "name": song[1],
        "date": {"uts": str(start), "#text": format_utc(start, "%d %b %Y, %H:%M")},
    }


def make_lastfm_json_export(plays):
    tracks = [make_lastfm_track(*play) for play in plays[::-1]]
    return json.dumps([{"track": tracks, "@attr": {"user": "secret-name", "page": "1"}}])


def make_apple_music_row(song, start, played=200, reason="NATURAL_END_OF_TRACK", event="PLAY_END"):
    return {
        "Album Name": song[2],
        "Artist Name": song[0],
        "Client IP Address": "secret-address",
        "End Reason Type": reason,
        "Event End Timestamp": format_utc(start + played, "%Y-%m-%dT%H:%M:%S.000Z"),
        "Event Start Timestamp": format_utc(start, "%Y-%m-%dT%H:%M:%S.000Z"),
        "Event Type": event,
        "Media Duration In Milliseconds": 200_000,
        "Play Duration Milliseconds": played * 1000,
        "Song Name": song[1],
    }


def make_table(rows):
    return make_csv([rows[0].keys(), *(row.values() for row in rows)])


def make_apple_music_export(plays):
    return make_table([make_apple_music_row(*play) for play in plays])


def make_youtube_row(song, start, **fields):
    return {
        "header": "YouTube Music",
        "title": f"Watched {song[1]}",
        "titleUrl": "https://music.youtube.com/watch?v=secret-id",
        "subtitles": [{"name": f"{song[0]} - Topic"}],
        "time": format_utc(start, "%Y-%m-%dT%H:%M:%S.000Z"),
    } | fields


def make_youtube_export(plays):
    return json.dumps([make_youtube_row(*play) for play in plays[::-1]])


def make_playback_log_export(plays):
    """The times are those of a device whose clock is in the local time zone."""

    def make_line(song, start, played=200):
        clock_time = calendar.timegm(time.localtime(start + played))
        path = f"/<HDD0>/Music/{song[0]}/{song[2] or 'Singles'}/01 {song[1]}.mp3"
        return f"{clock_time}:{played * 1000}:200000:{path}\n"

    return "# Started Ver. 4.0\n" + "".join(make_line(*play) for play in plays)


HISTORY_BUILDERS = (
    make_spotify_export,
    make_spotify_basic_export,
    make_lastfm_export,
    make_lastfm_with_header_export,
    make_lastfm_numbered_export,
    make_listenbrainz_export,
    make_listenbrainz_array_export,
    make_rockbox_export,
    make_lastfmstats_export,
    make_lastfm_json_export,
    make_apple_music_export,
    make_youtube_export,
    make_playback_log_export,
)


def make_itunes_export(counts, playlists=()):
    track_ids = {song: number for number, song in enumerate(counts, 100)}
    tracks = {
        str(track_ids[song]): dict(zip(("Artist", "Name", "Album"), song, strict=True))
        | {"Track ID": track_ids[song], "Play Count": count, "Skip Count": 1, "Rating": 80}
        | {"Total Time": 200_000, "Play Date UTC": datetime(2024, 3, 5, 18, 4)}
        for song, count in counts.items()
    }
    tracks["1"] = {"Track ID": 1, "Name": "Talk", "Podcast": True, "Play Count": 3}
    plist_playlists = [
        {"Name": name, "Playlist Items": [{"Track ID": track_ids[song]} for song in songs]}
        for name, songs in (("Library", counts), ("Music", counts), *playlists)
    ]
    plist_playlists[0]["Master"] = True
    plist_playlists[1]["Distinguished Kind"] = 4
    return plistlib.dumps({"Tracks": tracks, "Playlists": plist_playlists}, sort_keys=False)


def make_rhythmbox_export(counts):
    entries = "".join(
        f'<entry type="song"><title>{title}</title><artist>{artist}</artist><album>{album}</album>'
        f"<duration>200</duration><location>file:///old/{count}.ogg</location><rating>4</rating>"
        f"<play-count>{count}</play-count><last-played>{START_TIME}</last-played></entry>\n"
        for (artist, title, album), count in counts.items()
    )
    radio = '<entry type="iradio"><title>Radio</title><play-count>9</play-count></entry>'
    return f'<?xml version="1.0"?>\n<rhythmdb version="2.0">\n{entries}{radio}</rhythmdb>'


def make_strawberry_export(
    counts, playlists=(), location_column="url", song_id_column="collection_id"
):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            f"""CREATE TABLE songs (
                artist, title, album, {location_column},
                playcount, skipcount, rating, lastplayed, length);
            CREATE TABLE playlists (name, last_played);
            CREATE TABLE playlist_items (playlist, type, {song_id_column}, {location_column});"""
        )
        db.executemany(
            f"INSERT INTO songs VALUES (?, ?, ?, ?, ?, 1, 0.8, {START_TIME}, 200000000000)",
            [(*song, f"file:///old/{n}.ogg".encode(), n) for song, n in counts.items()],
        )
        for number, (name, songs) in enumerate(playlists, 1):
            db.execute("INSERT INTO playlists VALUES (?, -1)", (name,))
            items = [(number, [*counts].index(song) + 1) for song in songs]
            db.executemany("INSERT INTO playlist_items VALUES (?, 2, ?, NULL)", items)
        db.commit()
        return db.serialize()


def make_clementine_export(counts, playlists=()):
    return make_strawberry_export(counts, playlists, "filename", "library_id")


def make_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()
