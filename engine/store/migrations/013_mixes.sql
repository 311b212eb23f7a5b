-- The user's own ratings. The latest row among a song's tracks overrides tags and imports, so a
-- merge needs no rule of its own.
CREATE TABLE ratings (
    track_id INTEGER NOT NULL REFERENCES tracks,
    stars INTEGER NOT NULL,  -- 0 hides a rating from a tag or an import
    rated_at REAL NOT NULL
);
CREATE INDEX ratings_by_track ON ratings (track_id);

-- Only the requests: each day's tracks are in the cache.
CREATE TABLE saved_mixes (
    name TEXT NOT NULL UNIQUE,
    request TEXT NOT NULL,  -- engine.recommend.types.MixRequest, as JSON
    track_count INTEGER,
    seconds REAL
);

-- The playlists that Segue wrote outside its database. It replaces or deletes no others.
-- While a playlist is being replaced, it has a row for the old content and one for the new.
CREATE TABLE published_mixes (
    destination TEXT NOT NULL,  -- a directory's URI, or "mpd:"
    name TEXT NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (destination, name, digest)
) WITHOUT ROWID;
