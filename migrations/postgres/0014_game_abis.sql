CREATE TABLE game_abis (
    file_hash TEXT COLLATE "C" PRIMARY KEY,
    abi       BIGINT NOT NULL
);
