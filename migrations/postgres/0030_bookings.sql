CREATE TABLE bookings (
    match_id    TEXT COLLATE "C" PRIMARY KEY,
    code        TEXT COLLATE "C" NOT NULL,
    users       TEXT NOT NULL,
    ladder      TEXT COLLATE "C",
    room        TEXT,
    state       TEXT COLLATE "C" NOT NULL DEFAULT 'booked',
    came        BIGINT NOT NULL DEFAULT 0,
    ready       BIGINT NOT NULL DEFAULT 0,
    interrupted BOOLEAN NOT NULL DEFAULT FALSE,
    has_webhook BOOLEAN NOT NULL,
    booked_at   BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    due_at      BIGINT NOT NULL,
    closed_at   BIGINT
);

CREATE UNIQUE INDEX bookings_by_code ON bookings (code);
CREATE INDEX bookings_open ON bookings (due_at) WHERE state = 'booked';
CREATE INDEX bookings_expendable ON bookings (closed_at) WHERE ladder IS NULL OR state = 'cancelled';

ALTER TABLE deliveries DROP CONSTRAINT deliveries_id_fkey;
