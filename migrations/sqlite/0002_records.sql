CREATE TABLE records (
    name    TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    data    TEXT NOT NULL -- a JSON object or array
);
