-- A replay's id is the hash of its values, so the same replay twice is one row.
CREATE TABLE replays (
    id          TEXT PRIMARY KEY,
    match_id    TEXT NOT NULL,
    uploaded_at BIGINT NOT NULL, -- Unix time in milliseconds
    report      TEXT,            -- the verifier's JSON; NULL while the replay waits for it
    log         BLOB NOT NULL    -- JSON Lines
);

CREATE INDEX replays_by_time ON replays (uploaded_at, id);
CREATE INDEX replays_waiting ON replays (uploaded_at) WHERE report IS NULL;
