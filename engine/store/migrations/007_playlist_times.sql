-- A playlist made from recent plays would leak the labels when those plays are used for training.
ALTER TABLE playlists ADD COLUMN changed_at REAL NOT NULL DEFAULT 0;

-- Entries are always stored whole, from position 0.
CREATE TRIGGER playlist_changed AFTER INSERT ON playlist_entries WHEN new.position = 0
BEGIN
    UPDATE playlists SET changed_at = strftime('%s', 'now') WHERE id = new.playlist_id;
END;
