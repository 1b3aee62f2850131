-- A replay's id is the hash of its values, so the same replay twice is one row.
CREATE TABLE replays (
    id          TEXT PRIMARY KEY,
    match_id    TEXT NOT NULL,
    uploaded_at BIGINT NOT NULL, -- Unix time in milliseconds
    size        BIGINT NOT NULL, -- of the log, in bytes
    report      TEXT             -- the verifier's JSON; NULL while the replay waits for it
);

CREATE INDEX replays_by_time ON replays (uploaded_at, id);
CREATE INDEX replays_waiting ON replays (size) WHERE report IS NULL;

-- Apart, since SQLite rewrites a whole row to change one column.
CREATE TABLE replay_logs (
    id  TEXT PRIMARY KEY REFERENCES replays (id) ON DELETE CASCADE,
    log BLOB NOT NULL -- JSON Lines, in canonical form
);
