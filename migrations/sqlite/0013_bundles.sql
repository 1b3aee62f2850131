-- The bundles of TypeScript games. None is ever changed or deleted, since replays name them. They
-- are apart from the modules, which a node of the version before would try to compile.
CREATE TABLE bundles (
    script   TEXT PRIMARY KEY,     -- script:NAME@VERSION
    hash     TEXT NOT NULL UNIQUE, -- the file's SHA-256, in hexadecimal
    name     TEXT NOT NULL,        -- for people
    build    TEXT NOT NULL,        -- the build of QuickJS that it was added under, and runs under
    added_at BIGINT NOT NULL,      -- Unix time in milliseconds
    file     BLOB NOT NULL
);

-- Whether its report was made with its script's bundle. An older node leaves this false.
ALTER TABLE replays ADD COLUMN had_bundle BOOLEAN NOT NULL DEFAULT FALSE;
-- Whether its game has been added since its report was made, so that it waits for another.
ALTER TABLE replays ADD COLUMN is_stale BOOLEAN NOT NULL DEFAULT FALSE;

-- The match's result, as JSON, where a later report on the replay has another or none.
ALTER TABLE settled_matches ADD COLUMN kept_result TEXT;

-- From here on a replay has its game while it waits, since the queues take turns by game.
DROP INDEX replays_waiting;
CREATE INDEX replays_waiting ON replays (is_guest, size, uploaded_at, game) WHERE report IS NULL;
CREATE INDEX replays_stale ON replays (is_guest, uploaded_at, game) WHERE is_stale;
CREATE INDEX replays_without_bundle ON replays (game, had_bundle, is_stale)
    WHERE game LIKE 'script:%' AND verdict NOT IN ('pending', 'tampered');
