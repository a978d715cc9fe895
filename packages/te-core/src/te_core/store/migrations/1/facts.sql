-- What each session showed, as JSON. Facts are worked out by replaying these rows in order, so a
-- session counts once however often it is folded, and takes its evidence along when it is re-filed.
CREATE TABLE fact_evidence (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    -- NULL where the log held nothing or was gone, and once the row is archived.
    evidence TEXT,
    -- Its evidence has passed into the repository's stored totals. A roll-up counts such sessions here.
    archived INTEGER NOT NULL DEFAULT 0
);
