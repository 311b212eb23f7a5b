-- One row for each file that was tried, so that no file is analyzed twice, even after a failure.
CREATE TABLE sounds (
    track_id INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    audio TEXT NOT NULL,  -- which audio, and which version of the features
    features BLOB,
    -- If there are no features: the failure, and the file's size and time when it failed.
    failure TEXT,
    failed_file TEXT
);
CREATE INDEX sounds_failed ON sounds (failure, audio) WHERE failure IS NOT NULL;

-- Identifies the cached embeddings. They are stale while `mapped` is less than `changes`.
CREATE TABLE sound_map (edition TEXT NOT NULL, changes INTEGER NOT NULL, mapped INTEGER NOT NULL);
INSERT INTO sound_map VALUES ('', 0, 0);

CREATE TRIGGER sound_added AFTER INSERT ON sounds
BEGIN UPDATE sound_map SET changes = changes + 1; END;
CREATE TRIGGER sound_changed AFTER UPDATE ON sounds
BEGIN UPDATE sound_map SET changes = changes + 1; END;
CREATE TRIGGER sound_removed AFTER DELETE ON sounds
BEGIN UPDATE sound_map SET changes = changes + 1; END;
