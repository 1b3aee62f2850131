-- The rooms that were booked, and what became of them. Times are Unix milliseconds.
CREATE TABLE bookings (
    match_id    TEXT PRIMARY KEY,
    code        TEXT NOT NULL,
    users       TEXT NOT NULL,                  -- a JSON array, by seat
    ladder      TEXT,
    room        TEXT,                           -- the empty room as JSON, while the state is 'booked'
    state       TEXT NOT NULL DEFAULT 'booked', -- then, for good, 'started', 'no-show' or 'cancelled'
    came        BIGINT NOT NULL DEFAULT 0,      -- a bit for each seat that has ever been taken
    ready       BIGINT NOT NULL DEFAULT 0,      -- a bit for each seat that is ready
    interrupted BOOLEAN NOT NULL DEFAULT FALSE, -- the server may have kept the match from starting
    has_webhook BOOLEAN NOT NULL,               -- whether the node that took the booking has one
    booked_at   BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,                -- by the clock that players sync to
    due_at      BIGINT NOT NULL,                -- the same moment by the database's clock
    closed_at   BIGINT                          -- when the state stopped being 'booked'
);

CREATE UNIQUE INDEX bookings_by_code ON bookings (code);
CREATE INDEX bookings_open ON bookings (due_at) WHERE state = 'booked';
CREATE INDEX bookings_expendable ON bookings (closed_at) WHERE ladder IS NULL OR state = 'cancelled';

-- A delivery's id is now that of a replay, or that of a match that was a no-show.
CREATE TABLE new_deliveries (
    id           TEXT PRIMARY KEY,
    failures     BIGINT NOT NULL,
    due_at       BIGINT NOT NULL,
    leased_until BIGINT NOT NULL DEFAULT 0
);

INSERT INTO new_deliveries SELECT id, failures, due_at, leased_until FROM deliveries;
DROP TABLE deliveries;
ALTER TABLE new_deliveries RENAME TO deliveries;
CREATE INDEX deliveries_by_time ON deliveries (due_at);
