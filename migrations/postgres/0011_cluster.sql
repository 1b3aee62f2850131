-- What nodes share while they run. One node on SQLite keeps all of it in memory.

-- A node holds its matches and its players' seats under a lease. One that is revoked never changes
-- again, and its node has to take a new one.
CREATE TABLE node_leases (
    token        BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node         BIGINT NOT NULL,
    expires_at   TIMESTAMPTZ NOT NULL,
    is_revoked   BOOLEAN NOT NULL DEFAULT FALSE,
    grants_until BIGINT NOT NULL -- in Unix milliseconds: the node grants no term after that
);

CREATE TABLE match_leases (
    match_id      TEXT COLLATE "C" PRIMARY KEY,
    kind          TEXT NOT NULL CHECK (kind IN ('mesh', 'sealed', 'ended')),
    lease         BIGINT,                    -- without one, the match is free to take
    since         TIMESTAMPTZ NOT NULL DEFAULT now(),
    turn          BIGINT NOT NULL DEFAULT 0, -- counts the times that a mesh match was taken
    granted_until BIGINT NOT NULL DEFAULT 0  -- no earlier holder granted a term after that
);
CREATE INDEX match_leases_by_age ON match_leases (kind, since);

-- Versions come from one sequence, so a room that reuses a code repeats none.
CREATE SEQUENCE room_versions;

CREATE TABLE rooms (
    code         TEXT COLLATE "C" PRIMARY KEY,
    version      BIGINT NOT NULL DEFAULT nextval('room_versions'),
    state        TEXT NOT NULL,     -- JSON. The other columns repeat what is searched for.
    nodes        BIGINT[] NOT NULL, -- those of its connected players
    due_ms       BIGINT,            -- when a kept seat or its booking runs out
    game         TEXT COLLATE "C" NOT NULL,
    game_version TEXT COLLATE "C" NOT NULL,
    free_seats   INTEGER NOT NULL,
    listing      TEXT,              -- JSON, while it is public and can be joined
    queue        TEXT COLLATE "C",  -- names what the players of a quick room asked for
    waiting      INTEGER NOT NULL,  -- its connected players, while it can be joined
    identities   TEXT[] NOT NULL,   -- those of a quick room's players
    -- Its queue, from its opening until nobody is waiting in it. So two nodes that find no room
    -- for a queue at the same moment do not open one each.
    front_of     TEXT COLLATE "C" UNIQUE
);
CREATE INDEX rooms_listed ON rooms (game, free_seats, code) WHERE listing IS NOT NULL;
CREATE INDEX rooms_by_queue ON rooms (queue) WHERE queue IS NOT NULL;

-- How much of what a relay without a database has sent is in relay_traffic.
CREATE TABLE relay_reports (
    node        BIGINT PRIMARY KEY,
    bytes       BIGINT NOT NULL,
    reported_at TIMESTAMPTZ NOT NULL DEFAULT now()
);
