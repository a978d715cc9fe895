-- The places in a session's log that could not be read.
CREATE TABLE damage (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path TEXT NOT NULL,
    place TEXT NOT NULL,
    UNIQUE (session, path, place)
);
