-- MPD's library. A song whose file is also scanned here points to that file's track.
CREATE TABLE mpd_songs (
    path TEXT PRIMARY KEY,  -- relative to MPD's music directory
    track_id INTEGER NOT NULL REFERENCES tracks
) WITHOUT ROWID;
CREATE INDEX mpd_songs_by_track ON mpd_songs (track_id);
