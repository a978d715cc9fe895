-- `spending` keeps apart the requests that are priced differently. The columns from `day` to
-- `branch` are those of `Group`, and `logged_usd` is the sum of the costs that the agent logged.
CREATE TABLE new_spending (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    day TEXT NOT NULL,
    model TEXT NOT NULL,
    tier TEXT NOT NULL,
    region TEXT NOT NULL,
    above INTEGER NOT NULL,
    logged INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    branch TEXT NOT NULL,
    requests INTEGER NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL,
    searches INTEGER NOT NULL,
    logged_usd REAL NOT NULL,
    causes TEXT NOT NULL,
    overlaps TEXT NOT NULL,
    PRIMARY KEY (session, day, model, tier, region, above, logged, hour, branch)
);
INSERT INTO new_spending
SELECT session, day, model, '', '', 0, 0, 0, '', requests, input, cache_read, cache_write, output,
    cache_write_1h, 0, 0, causes, overlaps
FROM spending;
DROP TABLE spending;
ALTER TABLE new_spending RENAME TO spending;

ALTER TABLE overhead ADD COLUMN cache_write_1h INTEGER NOT NULL DEFAULT 0;
ALTER TABLE overhead ADD COLUMN logged_usd REAL NOT NULL DEFAULT 0;
