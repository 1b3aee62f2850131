-- For the operator's graph. The budget goes by relay_traffic, which has months from before this table.
CREATE TABLE relay_traffic_days (
    day   TEXT PRIMARY KEY, -- such as 2026-01-31, in UTC
    bytes BIGINT NOT NULL
);
