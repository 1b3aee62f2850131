-- When a second replay of the match first got another result, in Unix milliseconds.
ALTER TABLE settled_matches ADD COLUMN conflict_at BIGINT;
-- When it got its report, in Unix milliseconds. An older node leaves this null.
ALTER TABLE replays ADD COLUMN judged_at BIGINT;
