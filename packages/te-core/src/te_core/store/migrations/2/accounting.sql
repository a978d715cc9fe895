-- `more` is a JSON object of a charge's other fields, or NULL while those have their defaults.
CREATE TABLE new_charges (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    count INTEGER NOT NULL,
    thread INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    compacted INTEGER NOT NULL,
    result_chars INTEGER NOT NULL,
    result_tokens INTEGER NOT NULL,
    shortenable INTEGER NOT NULL,
    reread INTEGER NOT NULL,
    more TEXT,
    PRIMARY KEY (session, number)
) WITHOUT ROWID;
INSERT INTO new_charges
SELECT session, number, at, model, input, cache_read, cache_write, output, cache_write_1h, count,
    thread, purpose, compacted, result_chars, result_tokens, shortenable, reread, NULL
FROM charges;
DROP TABLE charges;
ALTER TABLE new_charges RENAME TO charges;

-- What a session ran under from each of its starts on: a JSON object, by line of `te savings`.
CREATE TABLE starts (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at REAL NOT NULL,
    resumed INTEGER NOT NULL,
    terms TEXT NOT NULL,
    PRIMARY KEY (session, at)
) WITHOUT ROWID;
INSERT INTO starts
SELECT session, at, resumed, json_patch('{"shortening": "on"}', json_object(
    'pruning', nullif(pruned, 0), 'budget', nullif(budget, 0), 'masking', nullif(masking, 0),
    'research', nullif(research, 0), 'gauge', nullif(gauge, 0)))
FROM terms;
DROP TABLE terms;

-- Each session's `Account`, as JSON objects in effective tokens and in dollars. `usd` is NULL
-- until a row of format 1 has been priced. `members` is how many sessions a row holds.
CREATE TABLE new_accounts (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    members INTEGER NOT NULL,
    effective TEXT NOT NULL,
    usd TEXT
);
INSERT INTO new_accounts
SELECT session, members, (
    SELECT json_group_object(name, amount) FROM (
        SELECT 'bill' AS name, bill AS amount
        UNION ALL SELECT 'saved:' || key, value
        FROM json_each(CASE WHEN json_valid(saved) THEN saved ELSE '{}' END)
        UNION ALL SELECT 'added:' || key, value
        FROM json_each(CASE WHEN json_valid(added) THEN added ELSE '{}' END)
    )
), NULL
FROM accounts;
DROP TABLE accounts;
ALTER TABLE new_accounts RENAME TO accounts;
