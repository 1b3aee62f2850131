-- What each player of a mesh match has lodged with the server. A row for each player lets a server
-- that takes a match over add to it without reading it first.
CREATE TABLE lodged_checkpoints (
    match_id   TEXT NOT NULL,
    occupant   BIGINT NOT NULL,
    seat       BIGINT NOT NULL,
    status     TEXT NOT NULL,   -- playing, ended, left or silent
    heard_tick BIGINT,          -- NULL if the server has never heard from it
    written_at BIGINT NOT NULL, -- Unix milliseconds
    bytes      BIGINT NOT NULL, -- about what the row takes
    player     TEXT NOT NULL,   -- JSON
    latest     TEXT,            -- a signed checkpoint, as JSON
    agreed     TEXT,            -- the same, for the last tick at which all lodged the same
    PRIMARY KEY (match_id, occupant)
);
CREATE INDEX lodged_checkpoints_by_age ON lodged_checkpoints (written_at, bytes);
