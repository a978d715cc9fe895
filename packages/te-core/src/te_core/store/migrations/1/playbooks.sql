-- One row for each turn: what `te recall` prints, and (`run`, as JSON) what the miner reads.
-- Retention counts from `stored`, so that importing an old log is not in vain.
CREATE TABLE archive (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn TEXT NOT NULL,
    at REAL NOT NULL,
    stored REAL NOT NULL,
    prompt TEXT NOT NULL,
    body TEXT NOT NULL,
    green INTEGER NOT NULL,
    minable INTEGER NOT NULL,
    run TEXT NOT NULL,
    UNIQUE (session, turn)
);

-- The text is split into words before it gets here, since no built-in tokenizer finds a Korean
-- word of two syllables inside a longer one.
CREATE VIRTUAL TABLE archive_words USING fts5(prompt, body, tokenize = 'ascii');

CREATE TRIGGER archive_deleted AFTER DELETE ON archive BEGIN
    DELETE FROM archive_words WHERE rowid = old.id;
END;

-- `news` is what the person has yet to be told.
CREATE TABLE playbooks (
    repo TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    rank REAL NOT NULL,
    news INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (repo, id),
    UNIQUE (repo, name)
);
CREATE INDEX playbooks_by_rank ON playbooks (repo, state, rank, name);
CREATE INDEX playbooks_with_news ON playbooks (repo) WHERE news;

-- The trigger terms of approved playbooks. `size` is how many the playbook has.
CREATE TABLE playbook_terms (
    repo TEXT NOT NULL,
    term TEXT NOT NULL,
    playbook TEXT NOT NULL,
    size INTEGER NOT NULL,
    PRIMARY KEY (repo, term, playbook)
) WITHOUT ROWID;

CREATE TABLE playbook_uses (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn TEXT NOT NULL,
    playbook TEXT NOT NULL,
    at REAL NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (session, turn, playbook)
) WITHOUT ROWID;
CREATE INDEX playbook_uses_by_playbook ON playbook_uses (playbook, at);
