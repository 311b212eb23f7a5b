-- Sources that a playlist with feedback or edits no longer mirrors, so that a source that returns
-- gets its playlist id back.
CREATE TABLE former_playlist_sources (
    source TEXT PRIMARY KEY,
    playlist_id INTEGER NOT NULL,  -- no foreign key: the playlist is usually deleted
    name TEXT NOT NULL,
    digest BLOB,
    track_ids TEXT NOT NULL  -- JSON array, in no order
) WITHOUT ROWID;

-- Each mirrored playlist in the form of that table.
CREATE VIEW playlist_sources AS
SELECT source, id AS playlist_id, name, digest, (
    SELECT json_group_array(track_id) FROM playlist_entries
    WHERE playlist_id = playlists.id AND track_id IS NOT NULL
) AS track_ids
FROM playlists WHERE source IS NOT NULL;

CREATE TRIGGER playlist_deleted BEFORE DELETE ON playlists
WHEN old.id IN (SELECT playlist_id FROM feedback)
BEGIN
    DELETE FROM former_playlist_sources WHERE source = old.source;
    INSERT INTO former_playlist_sources SELECT * FROM playlist_sources WHERE playlist_id = old.id;
END;

CREATE TRIGGER playlist_source_changed BEFORE UPDATE OF source ON playlists
WHEN old.edited OR old.id IN (SELECT playlist_id FROM feedback)
BEGIN
    DELETE FROM former_playlist_sources WHERE source = old.source;
    INSERT INTO former_playlist_sources SELECT * FROM playlist_sources WHERE playlist_id = old.id;
END;
