-- The sessions whose costs are to be read again, with the size that each log had when it was read.
CREATE TABLE recounts (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    size INTEGER NOT NULL
);
INSERT INTO recounts SELECT id, folded_size FROM sessions WHERE folded_at > 0 AND members ISNULL;
