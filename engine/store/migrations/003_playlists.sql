CREATE TABLE playlists (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    owner TEXT,  -- '' is the local user; NULL is no owner
    source TEXT UNIQUE,  -- what it mirrors, such as a file's uri; NULL if made in Segue
    import_id INTEGER REFERENCES imports,
    digest BLOB,  -- of what the source held when it was last mirrored
    edited INTEGER NOT NULL DEFAULT 0  -- whether its entries were changed in Segue since then
);

CREATE TABLE playlist_entries (
    playlist_id INTEGER NOT NULL REFERENCES playlists ON DELETE CASCADE,
    position INTEGER NOT NULL,
    track_id INTEGER REFERENCES tracks,  -- NULL until the entry resolves
    mention TEXT,  -- until then: a TrackReference, as JSON
    PRIMARY KEY (playlist_id, position)
) WITHOUT ROWID;
CREATE INDEX playlist_entries_by_track ON playlist_entries (track_id);

-- Playlist files that were read, inside or outside the music directories, to detect changes.
CREATE TABLE playlist_files (path BLOB PRIMARY KEY, stamp INTEGER NOT NULL) WITHOUT ROWID;
