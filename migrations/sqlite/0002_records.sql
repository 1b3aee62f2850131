CREATE TABLE records (
    name       TEXT PRIMARY KEY,
    version    INTEGER NOT NULL,
    written_at INTEGER NOT NULL, -- milliseconds since 1970
    data       TEXT NOT NULL     -- a JSON object or array
);

CREATE INDEX records_by_age ON records (written_at, name);
