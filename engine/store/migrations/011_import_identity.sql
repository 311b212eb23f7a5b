-- These identify an imported record after its track is retagged or the time zone changes.
-- `name_hash` is a hash of the names that the file gave the song. `reported_at` is the end time by
-- the file's clock, if `started_at` is an estimate or depends on the time zone. Both are NULL for
-- a play that Segue recorded.
ALTER TABLE plays ADD COLUMN name_hash INTEGER;
ALTER TABLE plays ADD COLUMN reported_at REAL;
ALTER TABLE echoes ADD COLUMN name_hash INTEGER;
ALTER TABLE echoes ADD COLUMN reported_at REAL;
ALTER TABLE totals ADD COLUMN name_hash INTEGER;
ALTER TABLE earlier_totals ADD COLUMN name_hash INTEGER;

-- Rockbox's times were converted from the local time zone.
UPDATE plays SET reported_at = strftime('%s', started_at, 'unixepoch', 'localtime')
WHERE source = 'rockbox' AND import_id IS NOT NULL;
UPDATE echoes SET reported_at = strftime('%s', started_at, 'unixepoch', 'localtime')
WHERE source = 'rockbox';

-- These order the versions of a playlist: by the latest date in the export, then by its file's.
ALTER TABLE imported_playlists ADD COLUMN exported_at REAL NOT NULL DEFAULT 0;
ALTER TABLE imported_playlists ADD COLUMN modified_at REAL NOT NULL DEFAULT 0;
UPDATE imported_playlists SET modified_at = (SELECT imported_at FROM imports WHERE id = import_id);
