-- How full a subscription's limits were, from agents that tell hooks and keep it out of their logs.
CREATE TABLE limit_readings (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at REAL NOT NULL,
    minutes INTEGER NOT NULL,
    name TEXT NOT NULL,
    used_percent REAL NOT NULL,
    resets_at REAL NOT NULL,
    PRIMARY KEY (session, at, minutes, name)
) WITHOUT ROWID;
