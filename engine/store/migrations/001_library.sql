-- A change counter for each topic, which any process can poll to detect changes.
CREATE TABLE revisions (topic TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO settings VALUES ('identity', json_quote(hex(randomblob(8))));

-- Normalized names with small, stable ids, which the recommender uses as array indexes.
CREATE TABLE songs (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
CREATE TABLE artists (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
-- An album may have several keys. Tracks store the id of the first; the others are aliases of it.
CREATE TABLE albums (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, same_as INTEGER);
CREATE TABLE genres (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);
CREATE TABLE directories (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE);

-- A track is one copy of a song. Its id is stable when its uri or tags change.
CREATE TABLE tracks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uri TEXT NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    available INTEGER NOT NULL,
    revision INTEGER NOT NULL,  -- the library's revision when this row last changed
    title TEXT NOT NULL,
    artist TEXT NOT NULL,
    album TEXT NOT NULL,
    album_artist TEXT NOT NULL,
    genre TEXT NOT NULL,
    work TEXT NOT NULL,
    year INTEGER,
    disc INTEGER,
    number INTEGER,
    duration REAL,
    rating REAL,
    gain REAL,
    album_gain REAL,
    whole_album INTEGER NOT NULL DEFAULT 0,  -- one file for an album, which a cue sheet divides
    -- In these, 0 means unknown.
    song_id INTEGER NOT NULL,
    artist_id INTEGER NOT NULL,
    album_id INTEGER NOT NULL,
    album_artist_id INTEGER NOT NULL,
    genre_id INTEGER NOT NULL,
    directory_id INTEGER NOT NULL,
    folded TEXT NOT NULL DEFAULT '',  -- the names, title first, for searching and sorting
    file_key TEXT,  -- the normalized file name, to match paths written on other machines
    -- Only scanned files have these.
    fingerprint INTEGER,  -- a checksum of the audio data, without the tags
    found_in INTEGER  -- the library's revision when the scan that first saw it began
);
CREATE INDEX tracks_by_song ON tracks (song_id);
CREATE INDEX tracks_by_revision ON tracks (revision);
CREATE INDEX tracks_by_file ON tracks (file_key) WHERE file_key IS NOT NULL;
CREATE INDEX tracks_unavailable ON tracks (fingerprint) WHERE NOT available;
CREATE INDEX tracks_on_disk ON tracks (fingerprint) WHERE available AND origin = 'file';

-- The target of each merged track, for callers that still have its old id.
CREATE TABLE merged (old_id INTEGER PRIMARY KEY, track_id INTEGER NOT NULL REFERENCES tracks);
CREATE INDEX merged_by_track ON merged (track_id);

-- Paths are the file system's own bytes, which need not be UTF-8.
CREATE TABLE folders (path BLOB PRIMARY KEY) WITHOUT ROWID;
-- The files that the last scan saw.
CREATE TABLE files (
    path BLOB PRIMARY KEY,
    stamp INTEGER NOT NULL,  -- a signature that changes whenever the file does
    problem TEXT  -- why it could not be read
) WITHOUT ROWID;
CREATE INDEX files_unreadable ON files (problem) WHERE problem IS NOT NULL;
-- The starting library revision of each scan that has not yet resolved pending references.
CREATE TABLE unsettled_scans (since INTEGER PRIMARY KEY);
