CREATE TABLE bundles (
    script   TEXT COLLATE "C" PRIMARY KEY,
    hash     TEXT COLLATE "C" NOT NULL UNIQUE,
    name     TEXT NOT NULL,
    build    TEXT COLLATE "C" NOT NULL,
    added_at BIGINT NOT NULL,
    file     BYTEA NOT NULL
);

-- In the order in which a running node's verdict locks these tables.
ALTER TABLE settled_matches ADD COLUMN kept_result TEXT;
ALTER TABLE replays ADD COLUMN had_bundle BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE replays ADD COLUMN is_stale BOOLEAN NOT NULL DEFAULT FALSE;

DROP INDEX replays_waiting;
CREATE INDEX replays_waiting ON replays (is_guest, size, uploaded_at, game) WHERE report IS NULL;
CREATE INDEX replays_stale ON replays (is_guest, uploaded_at, game) WHERE is_stale;
CREATE INDEX replays_without_bundle ON replays (game, had_bundle, is_stale)
    WHERE game LIKE 'script:%' AND verdict NOT IN ('pending', 'tampered');
