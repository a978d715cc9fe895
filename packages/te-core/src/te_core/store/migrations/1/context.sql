-- What the context governor last did in a checkout's files: the budget's setting, or the research
-- skill. `problem` is what the person has been told about it.
CREATE TABLE placements (
    repo TEXT NOT NULL,
    host TEXT NOT NULL,
    checkout TEXT NOT NULL,
    purpose TEXT NOT NULL,
    placed INTEGER NOT NULL,
    problem TEXT NOT NULL,
    PRIMARY KEY (host, checkout, purpose)
) WITHOUT ROWID;
