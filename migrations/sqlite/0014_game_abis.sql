-- The ABI of each module and bundle, so that a room can be opened without compiling its game. A game
-- with no row has ABI 1, the only one that earlier versions took. As a column it would lie behind the
-- file, which SQLite would then read for every listing.
CREATE TABLE game_abis (
    file_hash TEXT PRIMARY KEY, -- games.module, or bundles.hash
    abi       BIGINT NOT NULL
);
