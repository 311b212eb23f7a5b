CREATE TABLE imports (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    imported_at REAL NOT NULL
);

-- Facts only: interest is derived. Ids are never reused, so "rows after n" are the new ones.
CREATE TABLE plays (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- No foreign key, as that needs an index, in which each batch of plays would rewrite most pages.
    -- PlayRepository.add_plays and TRACK_FOREIGN_KEYS_QUERY keep the ids valid instead.
    track_id INTEGER NOT NULL,
    started_at REAL NOT NULL,
    played REAL,  -- seconds really heard; NULL for a scrobble
    ended INTEGER NOT NULL,  -- engine.history.play.EndReason
    chosen_by INTEGER NOT NULL,  -- engine.history.play.SelectionSource
    source TEXT NOT NULL,
    import_id INTEGER REFERENCES imports
);
CREATE INDEX plays_by_time ON plays (started_at);

-- Duplicate records of a play. One replaces the play if the play's import is undone.
-- The key's columns come first, or SQLite 3.40's integrity check finds NULLs that are not there.
CREATE TABLE echoes (
    play_id INTEGER NOT NULL REFERENCES plays ON DELETE CASCADE,
    import_id INTEGER NOT NULL REFERENCES imports,
    source TEXT NOT NULL,
    started_at REAL NOT NULL,
    played REAL,
    ended INTEGER NOT NULL,
    chosen_by INTEGER NOT NULL,
    PRIMARY KEY (play_id, import_id, source)
) WITHOUT ROWID;

-- Play counts from players that store no timestamps. They are never converted to plays.
CREATE TABLE totals (
    track_id INTEGER NOT NULL REFERENCES tracks,
    source TEXT NOT NULL,
    plays INTEGER NOT NULL,
    skips INTEGER NOT NULL,
    rating REAL,  -- stars, up to 5
    last_played REAL,
    import_id INTEGER REFERENCES imports
);
CREATE INDEX totals_by_track ON totals (track_id);

-- Totals that a later import from the same player replaced, kept for when that is undone.
CREATE TABLE earlier_totals (
    track_id INTEGER NOT NULL REFERENCES tracks,
    source TEXT NOT NULL,
    plays INTEGER NOT NULL,
    skips INTEGER NOT NULL,
    rating REAL,
    last_played REAL,
    import_id INTEGER REFERENCES imports
);
CREATE INDEX earlier_totals_by_track ON earlier_totals (track_id);

-- Each import's version of a playlist, so that undoing one import leaves another's.
CREATE TABLE imported_playlists (
    source TEXT NOT NULL,
    import_id INTEGER NOT NULL REFERENCES imports,
    playlist BLOB NOT NULL,  -- engine.playlists.playlist.Playlist, as MessagePack
    PRIMARY KEY (source, import_id)
);
