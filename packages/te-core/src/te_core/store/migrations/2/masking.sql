-- Format 1 stored prompts, and commands with their values. The functions are in `masking.py`.
UPDATE events SET answer = NULL;
UPDATE slots SET value = masked_slot(name, value);
UPDATE fact_evidence SET evidence = masked_facts(evidence) WHERE evidence NOTNULL;
UPDATE archive SET prompt = masked_prompt(prompt), body = masked_body(body), run = masked_run(run);
UPDATE archive_words SET (prompt, body) = (
    SELECT words_left(archive_words.prompt, archive.prompt),
        words_left(archive_words.body, archive.body)
    FROM archive WHERE archive.id = archive_words.rowid
) WHERE rowid IN (SELECT id FROM archive);
INSERT INTO archive_words (archive_words) VALUES ('optimize');

UPDATE playbooks SET record = masked_playbook(record);
UPDATE playbooks SET name = coalesce(json_extract(record, '$.name'), name) WHERE json_valid(record);
DELETE FROM playbook_terms WHERE term != '?' AND NOT EXISTS (
    SELECT 1 FROM playbooks WHERE repo = playbook_terms.repo AND id = playbook
    AND json_valid(record) AND words_left(term, json_extract(record, '$.trigger')) != ''
);
UPDATE playbook_terms SET size = (
    SELECT count(*) FROM playbook_terms AS own
    WHERE own.repo = playbook_terms.repo AND own.playbook = playbook_terms.playbook
);

-- It stays until the file has been rewritten, which cannot be done in this transaction.
CREATE TABLE holds_old_text AS SELECT 1 FROM repos LIMIT 1;
