ALTER TABLE tracks ADD COLUMN recording_mbid TEXT NOT NULL DEFAULT '';
ALTER TABLE tracks ADD COLUMN album_mbid TEXT NOT NULL DEFAULT '';
ALTER TABLE tracks ADD COLUMN artist_mbids TEXT NOT NULL DEFAULT '';
ALTER TABLE tracks ADD COLUMN album_artist_mbids TEXT NOT NULL DEFAULT '';

-- The ids that a track's own tags give. Other tracks' evidence refines them into song_id and album_id.
ALTER TABLE tracks ADD COLUMN base_song_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tracks ADD COLUMN base_album_id INTEGER NOT NULL DEFAULT 0;
-- An id in `songs` that a song shares with its remixes, edits and live takes.
ALTER TABLE tracks ADD COLUMN version_id INTEGER NOT NULL DEFAULT 0;
UPDATE tracks SET base_song_id = song_id, base_album_id = album_id, version_id = song_id;
CREATE INDEX tracks_by_base_song ON tracks (base_song_id);
CREATE INDEX tracks_by_base_album ON tracks (base_album_id);
CREATE INDEX tracks_by_artist ON tracks (artist_id);
CREATE INDEX tracks_by_recording ON tracks (recording_mbid) WHERE recording_mbid != '';

-- These two tables are derived from tags. A foreign key would make a merge move their rows.
-- Each artist of a track other than its lead artist.
CREATE TABLE credits (
    track_id INTEGER NOT NULL,
    artist_id INTEGER NOT NULL,
    PRIMARY KEY (track_id, artist_id)
) WITHOUT ROWID;
-- Each name that has a MusicBrainz id, or that a credit such as "A & B" may contain.
CREATE TABLE artist_mentions (
    track_id INTEGER NOT NULL,
    name TEXT NOT NULL,  -- an artist key
    mbid TEXT NOT NULL,
    is_compound INTEGER NOT NULL,  -- the track may have several artists
    PRIMARY KEY (track_id, name)
) WITHOUT ROWID;
CREATE INDEX artist_mentions_by_name ON artist_mentions (name, mbid, is_compound);
CREATE TRIGGER delete_derived_rows AFTER DELETE ON tracks BEGIN
    DELETE FROM credits WHERE track_id = old.id;
    DELETE FROM artist_mentions WHERE track_id = old.id;
END;

-- A row makes TrackRepository.upgrade_identities compute every track's ids again.
CREATE TABLE pending_identity_upgrades (schema_version INTEGER PRIMARY KEY);
INSERT INTO pending_identity_upgrades SELECT 10 FROM tracks LIMIT 1;

-- The next scan and the next connection to MPD read all tags again. Playlist files are exempt,
-- because reading one again would rename the user's edited version.
UPDATE files SET stamp = 0 WHERE NOT (
    CAST(path AS TEXT) LIKE '%.m3u' OR CAST(path AS TEXT) LIKE '%.m3u8'
    OR CAST(path AS TEXT) LIKE '%.pls' OR CAST(path AS TEXT) LIKE '%.xspf'
);
UPDATE settings SET value = json_set(value, '$.version', json_extract(value, '$.version') || ' old')
WHERE name = 'MpdMirror' AND json_extract(value, '$.version') != '';
