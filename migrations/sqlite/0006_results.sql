-- 'pending' while the replay waits for its report.
ALTER TABLE replays ADD COLUMN verdict TEXT NOT NULL DEFAULT 'pending';
-- The module or script that its header names, once it has a report.
ALTER TABLE replays ADD COLUMN game TEXT;
-- Whether any stranger could have made it. Such replays share a part of the quota, and a queue.
ALTER TABLE replays ADD COLUMN is_guest BOOLEAN NOT NULL DEFAULT TRUE;
-- Whether it gave its match the result.
ALTER TABLE replays ADD COLUMN settles BOOLEAN NOT NULL DEFAULT FALSE;
-- Whether it is to be verified again when its module is added.
ALTER TABLE replays ADD COLUMN awaits_module BOOLEAN NOT NULL DEFAULT FALSE;

DROP INDEX replays_waiting;
DROP INDEX replays_by_match;
ALTER TABLE replays DROP COLUMN standing;

-- Verifying them again fills the new columns. From here on, logs may be gzipped.
UPDATE replays SET report = NULL, is_guest = NOT is_own;

CREATE INDEX replays_waiting ON replays (is_guest, size, uploaded_at) WHERE report IS NULL;
CREATE INDEX replays_by_match ON replays (match_id, is_guest, uploaded_at) WHERE is_own;
CREATE INDEX replays_by_verdict ON replays (verdict, uploaded_at, id);
CREATE INDEX replays_by_game ON replays (game, uploaded_at, id);
CREATE INDEX replays_without_module ON replays (game) WHERE awaits_module;
CREATE UNIQUE INDEX replays_settling ON replays (match_id) WHERE settles;

-- Only from headers that this server signed: anybody can write any user into another.
CREATE TABLE replay_players (
    id      TEXT NOT NULL REFERENCES replays (id) ON DELETE CASCADE,
    user_id TEXT NOT NULL,
    PRIMARY KEY (id, user_id)
);

CREATE INDEX replay_players_by_user ON replay_players (user_id, id);

-- The verdicts that the webhook has yet to accept.
CREATE TABLE deliveries (
    id       TEXT PRIMARY KEY REFERENCES replays (id) ON DELETE CASCADE,
    failures BIGINT NOT NULL,
    due_at   BIGINT NOT NULL -- Unix time in milliseconds
);

CREATE INDEX deliveries_by_time ON deliveries (due_at);
