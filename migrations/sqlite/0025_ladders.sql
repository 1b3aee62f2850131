CREATE TABLE ladders (
    name        TEXT PRIMARY KEY,
    seed_secret TEXT NOT NULL,   -- each day's seed is derived from it
    definition  INTEGER NOT NULL -- the entry with the latest definition, or 0
);

-- Matches that a ladder has booked and not yet rated. Rating one deletes its row.
CREATE TABLE ladder_bookings (
    match_id  TEXT PRIMARY KEY,
    ladder    TEXT NOT NULL,
    booked_at INTEGER NOT NULL,
    body      TEXT NOT NULL -- JSON
);

-- A ladder's history. Entries are numbered from 1 without gaps, and only `struck_by` ever changes.
CREATE TABLE ladder_entries (
    ladder    TEXT NOT NULL,
    number    INTEGER NOT NULL,
    match_id  TEXT,    -- of a match or a no-show
    struck_by INTEGER, -- the entry that struck this one out
    body      TEXT NOT NULL, -- JSON
    PRIMARY KEY (ladder, number)
);

CREATE UNIQUE INDEX ladder_entries_by_match ON ladder_entries (match_id, ladder);

-- Whose standing each entry is about.
CREATE TABLE ladder_changes (
    ladder  TEXT NOT NULL,
    user_id TEXT NOT NULL,
    entry   INTEGER NOT NULL,
    day     INTEGER, -- since 1970, for a match that counted for the player
    side    INTEGER, -- the player's team in that match
    score   INTEGER, -- in thousandths, on a score ladder
    PRIMARY KEY (ladder, user_id, entry)
);

CREATE INDEX ladder_changes_by_day ON ladder_changes (ladder, user_id, day);

CREATE TABLE ladder_standings (
    ladder    TEXT NOT NULL,
    user_id   TEXT NOT NULL,
    board     INTEGER NOT NULL, -- the day on a score ladder, and -1 on any other
    name      TEXT NOT NULL,
    rating    INTEGER NOT NULL, -- in thousandths
    deviation INTEGER NOT NULL, -- in thousandths
    matches   INTEGER NOT NULL,
    sort_key  INTEGER NOT NULL, -- lowest for the best rating
    PRIMARY KEY (ladder, user_id, board)
);

CREATE INDEX ladder_standings_in_order ON ladder_standings (ladder, board, sort_key, user_id);

-- A counted trie over `sort_key`, which gives a rank without counting rows.
CREATE TABLE ladder_ranks (
    ladder TEXT NOT NULL,
    board  INTEGER NOT NULL,
    prefix TEXT NOT NULL, -- the first 0 to 15 hexadecimal digits of a key
    counts BLOB NOT NULL, -- for each next digit, its players as a little-endian u32
    PRIMARY KEY (ladder, board, prefix)
);

CREATE TABLE ladder_struck_players (
    ladder  TEXT NOT NULL,
    user_id TEXT NOT NULL,
    PRIMARY KEY (ladder, user_id)
);

-- Retention passes over the replays that a ladder's history links to, without reading them.
ALTER TABLE replays ADD COLUMN is_pinned BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX replays_expiring ON replays (uploaded_at) WHERE NOT is_pinned;
