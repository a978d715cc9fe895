-- Two rules hold for every table, so that erasing and re-filing need no list of them:
-- what belongs to a session has a `session` column that cascades, and what belongs to a
-- repository has a `repo` column.

CREATE TABLE repos (
    repo TEXT PRIMARY KEY,
    label TEXT NOT NULL,
    identity TEXT NOT NULL,
    basis TEXT NOT NULL
);

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    host TEXT NOT NULL,
    session_id TEXT NOT NULL,
    repo TEXT NOT NULL,
    checkout TEXT NOT NULL,
    start_dir TEXT NOT NULL,
    log_path TEXT NOT NULL,
    version TEXT NOT NULL,
    started REAL NOT NULL,
    last_active REAL NOT NULL,
    live INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    agent_pid INTEGER NOT NULL,
    headless INTEGER,
    shadow INTEGER NOT NULL,
    holdout INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    turn_open INTEGER NOT NULL,
    turn_calls INTEGER NOT NULL,
    prompts INTEGER NOT NULL,
    folded_at REAL NOT NULL,
    folded_size INTEGER NOT NULL,
    unreadable INTEGER NOT NULL,
    cursor TEXT NOT NULL,
    members INTEGER,
    ids_dropped INTEGER NOT NULL,
    UNIQUE (host, session_id)
);
CREATE INDEX sessions_by_repo ON sessions (repo, host, last_active);
CREATE INDEX sessions_unfolded ON sessions (repo, host) WHERE last_active > folded_at;
CREATE INDEX sessions_without_ids ON sessions (host) WHERE ids_dropped;

-- A hash of each rolled-up session's id, with how far its log had been read.
CREATE TABLE rolled_up (
    key INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    folded_at REAL NOT NULL,
    folded_size INTEGER NOT NULL
);
CREATE INDEX rolled_up_by_session ON rolled_up (session);

-- Hashes of the log records already counted: a fork or a second reading repeats them.
CREATE TABLE seen (
    key INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE
);
CREATE INDEX seen_by_session ON seen (session);

-- Hook calls already applied, with their answers: a client retries when its worker dies.
CREATE TABLE events (id TEXT PRIMARY KEY, at REAL NOT NULL, answer TEXT) WITHOUT ROWID;

CREATE TABLE turns (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    interrupted INTEGER NOT NULL,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;

-- Every injection (audience `model`) and notice (`person`). A withheld one was decided, but not
-- sent, because its session is in shadow or held out.
CREATE TABLE messages (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    at REAL NOT NULL,
    audience TEXT NOT NULL,
    kind TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    withheld INTEGER NOT NULL
);
CREATE INDEX messages_by_session ON messages (session);

-- Every result that was replaced by a shorter one.
CREATE TABLE replacements (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    event TEXT NOT NULL,
    at REAL NOT NULL,
    chars_before INTEGER NOT NULL,
    chars_after INTEGER NOT NULL,
    PRIMARY KEY (session, event)
) WITHOUT ROWID;

-- What our own model calls cost.
CREATE TABLE overhead (
    repo TEXT NOT NULL,
    host TEXT NOT NULL,
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    at REAL NOT NULL,
    purpose TEXT NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    effective REAL NOT NULL
);
CREATE INDEX overhead_by_session ON overhead (session);

-- Small records, as JSON. `owner` spells out the scope that the other columns are for erasing.
CREATE TABLE slots (
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    repo TEXT,
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    value TEXT NOT NULL,
    PRIMARY KEY (owner, name)
);
CREATE INDEX slots_by_session ON slots (session);
