-- The user's feedback on recommendations. Undoing an entry deletes its row.
CREATE TABLE feedback (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,  -- engine.recommend.types.FeedbackKind
    track_id INTEGER NOT NULL REFERENCES tracks,
    given_at REAL NOT NULL,
    playlist_id INTEGER  -- no foreign key: a deleted playlist can come back, under its old id
);
CREATE INDEX feedback_by_track ON feedback (track_id);

-- The few tracks whose text the rules must read, so that they never scan the whole table.
CREATE INDEX tracks_in_works ON tracks (album_id, work) WHERE work != '';
CREATE INDEX tracks_with_genres ON tracks (genre) WHERE genre GLOB '*[;,/|]*';
CREATE INDEX tracks_as_books ON tracks (id) WHERE uri LIKE '%.m4b';
