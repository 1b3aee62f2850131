-- What the replays count for against the quota, in one row. Whoever changes it holds its lock, so
-- uploads to different nodes are admitted one after the other.
CREATE TABLE replay_usage (
    id          BIGINT PRIMARY KEY CHECK (id = 1),
    bytes       BIGINT NOT NULL,
    guest_bytes BIGINT NOT NULL -- the part of those that guests' replays take
);

-- Whether the node that stored it has a webhook. The node that verifies it may have none.
ALTER TABLE replays ADD COLUMN has_webhook BOOLEAN NOT NULL DEFAULT FALSE;

-- Until when a node is at work on it, in Unix milliseconds by the database's clock. Only
-- PostgreSQL has several nodes, so here it stays 0.
ALTER TABLE replays ADD COLUMN leased_until BIGINT NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN leased_until BIGINT NOT NULL DEFAULT 0;
