CREATE TABLE lodged_checkpoints (
    match_id   TEXT COLLATE "C" NOT NULL,
    occupant   BIGINT NOT NULL,
    seat       BIGINT NOT NULL,
    status     TEXT NOT NULL,
    heard_tick BIGINT,
    written_at BIGINT NOT NULL,
    bytes      BIGINT NOT NULL,
    player     TEXT NOT NULL,
    latest     TEXT,
    agreed     TEXT,
    PRIMARY KEY (match_id, occupant)
);
CREATE INDEX lodged_checkpoints_by_age ON lodged_checkpoints (written_at, bytes);
