-- The key with the highest number signs. The others are retired, and still trusted unless revoked.
CREATE TABLE signing_keys (
    number     BIGINT PRIMARY KEY,
    seed       TEXT NOT NULL,   -- the Ed25519 secret, in hexadecimal
    created_at BIGINT NOT NULL, -- Unix time in milliseconds
    revoked_at BIGINT
);
