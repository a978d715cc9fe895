-- The turns that ended green, from which the usual length of a turn is learned.
CREATE TABLE green_turns (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at REAL NOT NULL,
    calls INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    repeats INTEGER NOT NULL,
    churn INTEGER NOT NULL,
    files INTEGER NOT NULL
);
CREATE INDEX green_turns_by_session ON green_turns (session);
