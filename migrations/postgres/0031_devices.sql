CREATE TABLE devices (
    user_id TEXT COLLATE "C" PRIMARY KEY,
    number  BIGINT NOT NULL
);

CREATE INDEX devices_by_number ON devices (number);
