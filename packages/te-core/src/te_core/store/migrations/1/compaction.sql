-- Each result that was shortened lately, and whether its original was then asked for.
CREATE TABLE shortened (
    repo TEXT NOT NULL,
    id TEXT NOT NULL,
    format TEXT NOT NULL,
    at REAL NOT NULL,
    expanded INTEGER NOT NULL,
    PRIMARY KEY (id, repo)
) WITHOUT ROWID;
CREATE INDEX shortened_by_format ON shortened (repo, format, at);
