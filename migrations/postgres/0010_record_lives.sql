-- A record that is deleted and made again starts its versions anew. A node tells the two apart by
-- this number, which is drawn when the record is made.
ALTER TABLE records ADD COLUMN life BIGINT NOT NULL DEFAULT 0;
