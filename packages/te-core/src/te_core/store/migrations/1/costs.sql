-- What each session spent, by local day and model. These rows pass to its roll-up, and hold raw
-- counts, so that a corrected price also corrects the past. `causes` and `overlaps` are JSON
-- objects of effective tokens.
CREATE TABLE spending (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    causes TEXT NOT NULL,
    overlaps TEXT NOT NULL,
    PRIMARY KEY (session, day, model)
);

-- The size of a session's first request, and where the meter stands (empty once rolled up).
CREATE TABLE meters (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    prefix INTEGER NOT NULL,
    state TEXT NOT NULL
);

-- Every request of the newer sessions, for replays. The columns are those of `Charge`.
CREATE TABLE charges (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    effective REAL NOT NULL,
    count INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    compacted INTEGER NOT NULL,
    result_chars INTEGER NOT NULL,
    result_tokens INTEGER NOT NULL,
    shortenable INTEGER NOT NULL,
    reread INTEGER NOT NULL,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;

-- Every turn of the newer sessions, as their logs show it. The columns are those of `TurnCost`.
CREATE TABLE turn_costs (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    requests INTEGER NOT NULL,
    effective REAL NOT NULL,
    calls INTEGER NOT NULL,
    interrupted INTEGER NOT NULL,
    red INTEGER NOT NULL,
    green INTEGER NOT NULL,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;

-- What a session ran under from each of its starts on. The columns are those of `Terms`.
CREATE TABLE terms (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at REAL NOT NULL,
    resumed INTEGER NOT NULL,
    pruned INTEGER NOT NULL,
    budget INTEGER NOT NULL,
    masking INTEGER NOT NULL,
    research INTEGER NOT NULL,
    gauge INTEGER NOT NULL,
    PRIMARY KEY (session, at)
) WITHOUT ROWID;

-- What each session that hooks saw cost, and what we saved and added in it, in effective tokens.
-- `saved` and `added` are JSON objects by mechanism, and `net` is the difference of their sums.
-- `carried` is where the count stands (empty once rolled up). `members` is how many sessions a row holds.
CREATE TABLE accounts (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    bill REAL NOT NULL,
    net REAL NOT NULL,
    dollars REAL,
    saved TEXT NOT NULL,
    added TEXT NOT NULL,
    carried TEXT NOT NULL,
    members INTEGER NOT NULL,
    net_dollars REAL
);

-- The sessions that were randomised under a holdout, and the chance that each had of being held out.
CREATE TABLE draws (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    chance REAL NOT NULL
);
