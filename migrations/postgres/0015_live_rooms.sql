-- JSON, while the room is public and plays a match that can be watched.
ALTER TABLE rooms ADD COLUMN live_listing TEXT;
CREATE INDEX rooms_live ON rooms (game, free_seats, code) WHERE live_listing IS NOT NULL;
