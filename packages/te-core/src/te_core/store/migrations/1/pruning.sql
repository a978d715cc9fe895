-- The lists of items that sessions were offered. Most sessions share one.
CREATE TABLE offers (id INTEGER PRIMARY KEY, repo TEXT NOT NULL, names TEXT NOT NULL, UNIQUE (repo, names));

CREATE TABLE tool_evidence (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    offer INTEGER REFERENCES offers ON DELETE SET NULL,
    used TEXT NOT NULL
);
