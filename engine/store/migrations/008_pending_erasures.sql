-- Work that must follow a deletion from the log. Rows are inserted in the deletion's transaction
-- and removed when the work is done, so that the next start can finish it after a crash.
CREATE TABLE pending_erasures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,  -- engine.store.erasure.ErasureKind
    -- For 'period' and 'play': the range of start times to search in each backup, without its end.
    range_start REAL,
    range_end REAL,
    -- For 'play': what identifies it in a backup, where ids may differ.
    started_at REAL,
    source TEXT,
    play_id INTEGER,
    uri TEXT,
    song_key TEXT,
    fingerprint INTEGER
);
