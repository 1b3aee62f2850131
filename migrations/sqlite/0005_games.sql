-- The game modules that the operator has added. None is ever deleted, since replays name them.
CREATE TABLE games (
    module   TEXT PRIMARY KEY, -- the file's SHA-256, in hexadecimal
    name     TEXT NOT NULL,    -- for people; the versions of one game share it
    added_at BIGINT NOT NULL,  -- Unix time in milliseconds
    wasm     BLOB NOT NULL
);
