-- The devices that have logged in, so that only new ones count against an address's limit.
CREATE TABLE devices (
    user_id TEXT PRIMARY KEY,
    number  BIGINT NOT NULL -- rises with each new device, so that the oldest can be forgotten
);

CREATE INDEX devices_by_number ON devices (number);
