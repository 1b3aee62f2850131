CREATE TABLE replay_usage (
    id          BIGINT PRIMARY KEY CHECK (id = 1),
    bytes       BIGINT NOT NULL,
    guest_bytes BIGINT NOT NULL
);

ALTER TABLE replays ADD COLUMN has_webhook BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE replays ADD COLUMN leased_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN leased_until BIGINT NOT NULL DEFAULT 0;

-- What a server on SQLite keeps as files in its data folder.
CREATE TABLE secrets (
    name  TEXT COLLATE "C" PRIMARY KEY,
    value TEXT NOT NULL
);

-- Work that one node does for all, such as ordering a certificate.
CREATE TABLE chores (
    name         TEXT COLLATE "C" PRIMARY KEY,
    holder       TEXT NOT NULL,
    leased_until BIGINT NOT NULL
);
