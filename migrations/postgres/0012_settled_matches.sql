-- It outlives the replay, so that uploading a deleted one does not settle its match a second time.
CREATE TABLE settled_matches (
    match_id  TEXT PRIMARY KEY,
    replay_id TEXT NOT NULL
);

INSERT INTO settled_matches SELECT match_id, id FROM replays WHERE settles;
