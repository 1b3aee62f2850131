CREATE TABLE relay_traffic (
    month TEXT PRIMARY KEY, -- such as 2026-01, in UTC
    bytes BIGINT NOT NULL
);
