-- What SQLite's migrations up to 0008 come to; they say what each column means. From here on, both
-- databases have the same numbers.
--
-- Text that is compared has the collation "C", which orders by bytes as SQLite does, and which no
-- upgrade of the system's locales can change under an index.

CREATE TABLE replays (
    id            TEXT COLLATE "C" PRIMARY KEY,
    match_id      TEXT COLLATE "C" NOT NULL,
    uploaded_at   BIGINT NOT NULL,
    size          BIGINT NOT NULL,
    report        TEXT,
    is_own        BOOLEAN NOT NULL DEFAULT FALSE,
    verdict       TEXT COLLATE "C" NOT NULL DEFAULT 'pending',
    game          TEXT COLLATE "C",
    is_guest      BOOLEAN NOT NULL DEFAULT TRUE,
    settles       BOOLEAN NOT NULL DEFAULT FALSE,
    awaits_module BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE INDEX replays_by_time ON replays (uploaded_at, id);
CREATE INDEX replays_waiting ON replays (is_guest, size, uploaded_at) WHERE report IS NULL;
CREATE INDEX replays_by_match ON replays (match_id, is_guest, uploaded_at) WHERE is_own;
CREATE INDEX replays_by_verdict ON replays (verdict, uploaded_at, id);
CREATE INDEX replays_by_game ON replays (game, uploaded_at, id);
CREATE INDEX replays_without_module ON replays (game) WHERE awaits_module;
CREATE UNIQUE INDEX replays_settling ON replays (match_id) WHERE settles;

CREATE TABLE replay_logs (
    id  TEXT COLLATE "C" PRIMARY KEY REFERENCES replays (id) ON DELETE CASCADE,
    log BYTEA NOT NULL
);

-- Logs are gzipped already.
ALTER TABLE replay_logs ALTER COLUMN log SET STORAGE EXTERNAL;

CREATE TABLE replay_players (
    id      TEXT COLLATE "C" NOT NULL REFERENCES replays (id) ON DELETE CASCADE,
    user_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (id, user_id)
);

CREATE INDEX replay_players_by_user ON replay_players (user_id, id);

CREATE TABLE deliveries (
    id       TEXT COLLATE "C" PRIMARY KEY REFERENCES replays (id) ON DELETE CASCADE,
    failures BIGINT NOT NULL,
    due_at   BIGINT NOT NULL
);

CREATE INDEX deliveries_by_time ON deliveries (due_at);

CREATE TABLE live_logs (
    match_id TEXT COLLATE "C" NOT NULL,
    part     BIGINT NOT NULL,
    lines    BYTEA NOT NULL,
    PRIMARY KEY (match_id, part)
);

CREATE TABLE records (
    name       TEXT COLLATE "C" PRIMARY KEY,
    version    INTEGER NOT NULL, -- 32 bits, as in the protocol
    written_at BIGINT NOT NULL,
    data       TEXT NOT NULL     -- not JSONB, which reorders keys and refuses \u0000
);

CREATE INDEX records_by_age ON records (written_at, name);

CREATE TABLE games (
    module   TEXT COLLATE "C" PRIMARY KEY,
    name     TEXT NOT NULL,
    added_at BIGINT NOT NULL,
    wasm     BYTEA NOT NULL
);

CREATE TABLE signing_keys (
    number     BIGINT PRIMARY KEY,
    seed       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE relay_traffic (
    month TEXT COLLATE "C" PRIMARY KEY,
    bytes BIGINT NOT NULL
);

CREATE TABLE relay_traffic_days (
    day   TEXT COLLATE "C" PRIMARY KEY,
    bytes BIGINT NOT NULL
);

-- SQLite's unixepoch('subsec'), so that one statement reads the clock of either database. Leases go
-- by that clock, since those of the nodes may differ.
CREATE FUNCTION unixepoch(TEXT) RETURNS NUMERIC LANGUAGE SQL STABLE
AS 'SELECT CAST(EXTRACT(EPOCH FROM statement_timestamp()) AS NUMERIC)';
