-- A Subsonic server's library. A song whose file is also scanned here points to that file's track.
CREATE TABLE subsonic_songs (
    remote_id TEXT PRIMARY KEY,  -- the server's id
    track_id INTEGER NOT NULL REFERENCES tracks,
    path TEXT NOT NULL,  -- as the server reports it, which may be synthetic
    digest BLOB NOT NULL,  -- of the server's metadata, so that a sync skips unchanged songs
    -- The last values that the server reported. A play is logged when both have increased.
    play_count INTEGER NOT NULL,
    played_at REAL,
    rating REAL  -- stars, up to 5
) WITHOUT ROWID;
CREATE INDEX subsonic_songs_by_track ON subsonic_songs (track_id);

-- The playlists that Segue created on the server. It modifies no others.
CREATE TABLE subsonic_playlists (
    key TEXT PRIMARY KEY,  -- the mix or playlist that it is a copy of
    remote_id TEXT NOT NULL,
    name TEXT NOT NULL,
    digest BLOB NOT NULL  -- of the song ids that Segue last wrote
) WITHOUT ROWID;

-- Earlier versions stored MPD's password in the settings, so existing backups may contain one.
INSERT INTO pending_erasures (kind) SELECT 'password' FROM settings WHERE name = 'Players';
