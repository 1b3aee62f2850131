-- The log of a match that the server is sealing, in the parts in which it grew. They go when its
-- replay is stored, so any that a starting server finds were left by a crash.
CREATE TABLE live_logs (
    match_id TEXT NOT NULL,
    part     BIGINT NOT NULL, -- counted from 0
    lines    BLOB NOT NULL,   -- whole lines, in canonical form
    PRIMARY KEY (match_id, part)
);

-- Whether this server issued the header.
ALTER TABLE replays ADD COLUMN is_own BOOLEAN NOT NULL DEFAULT FALSE;
-- Among the replays of one match: 0 verified, 1 diverged, 2 pending, 3 any other verdict.
ALTER TABLE replays ADD COLUMN standing SMALLINT NOT NULL DEFAULT 2;

UPDATE replays SET
    is_own = report LIKE '%"attestation":"countersigned"%',
    standing = CASE
        WHEN report LIKE '%"verdict":"verified"%' THEN 0
        WHEN report LIKE '%"verdict":"diverged"%' THEN 1
        ELSE 3
    END
WHERE report IS NOT NULL;

CREATE INDEX replays_by_match ON replays (match_id, standing, size DESC, id) WHERE is_own;
