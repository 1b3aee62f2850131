-- SQLite's migration says what each column means.

CREATE TABLE ladders (
    name        TEXT COLLATE "C" PRIMARY KEY,
    seed_secret TEXT NOT NULL,
    definition  BIGINT NOT NULL
);

CREATE TABLE ladder_bookings (
    match_id  TEXT COLLATE "C" PRIMARY KEY,
    ladder    TEXT COLLATE "C" NOT NULL,
    booked_at BIGINT NOT NULL,
    body      TEXT NOT NULL
);

CREATE TABLE ladder_entries (
    ladder    TEXT COLLATE "C" NOT NULL,
    number    BIGINT NOT NULL,
    match_id  TEXT COLLATE "C",
    struck_by BIGINT,
    body      TEXT NOT NULL,
    PRIMARY KEY (ladder, number)
);

CREATE UNIQUE INDEX ladder_entries_by_match ON ladder_entries (match_id, ladder);

CREATE TABLE ladder_changes (
    ladder  TEXT COLLATE "C" NOT NULL,
    user_id TEXT COLLATE "C" NOT NULL,
    entry   BIGINT NOT NULL,
    day     BIGINT,
    side    BIGINT,
    score   BIGINT,
    PRIMARY KEY (ladder, user_id, entry)
);

CREATE INDEX ladder_changes_by_day ON ladder_changes (ladder, user_id, day);

CREATE TABLE ladder_standings (
    ladder    TEXT COLLATE "C" NOT NULL,
    user_id   TEXT COLLATE "C" NOT NULL,
    board     BIGINT NOT NULL,
    name      TEXT NOT NULL,
    rating    BIGINT NOT NULL,
    deviation BIGINT NOT NULL,
    matches   BIGINT NOT NULL,
    sort_key  BIGINT NOT NULL,
    PRIMARY KEY (ladder, user_id, board)
);

CREATE INDEX ladder_standings_in_order ON ladder_standings (ladder, board, sort_key, user_id);

CREATE TABLE ladder_ranks (
    ladder TEXT COLLATE "C" NOT NULL,
    board  BIGINT NOT NULL,
    prefix TEXT COLLATE "C" NOT NULL,
    counts BYTEA NOT NULL,
    PRIMARY KEY (ladder, board, prefix)
);

CREATE TABLE ladder_struck_players (
    ladder  TEXT COLLATE "C" NOT NULL,
    user_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (ladder, user_id)
);

ALTER TABLE replays ADD COLUMN is_pinned BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX replays_expiring ON replays (uploaded_at) WHERE NOT is_pinned;
