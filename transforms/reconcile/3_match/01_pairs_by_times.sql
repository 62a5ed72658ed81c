-- In place of pairs.sql, behind a hosted entrypoint. A document fits a job of its owner and cores that
-- started and ended within the tolerance of it. They pair if neither fits any other.
-- Reads: runs, documents, pairs, local_rows
CREATE TABLE lives AS
SELECT
    life,
    any_value(owner) AS owner,
    any_value(cores) FILTER (local_row = life) AS cores,
    any_value(end_ms) FILTER (local_row = life) AS end_ms,
    min(start_ms) AS start_ms,
    max(left_ms) AS left_ms,
    sum(wall) AS wall,
    sum(core_seconds(wall, cores)) AS seconds,
    sum(suspension(start_ms, runs.end_ms, wall)) AS suspended,
    arg_max(status, (runs.end_ms, start_ms IS NULL)) AS status
FROM runs
GROUP BY life;

-- An entrypoint's ids are unique, so a further document with the same id and end is no job's.
CREATE TABLE first_documents AS
SELECT rowid AS document_row FROM documents
QUALIFY gracc_id IS NULL OR row_number() OVER (PARTITION BY gracc_id, end_ms ORDER BY document_id) = 1;

-- Each job and document, in a grid of start by end whose squares are as wide as the tolerance.
-- Only those in one lane can fit. A document that may have other cores than its job is in a further
-- lane with all such jobs, so that it is never left to pair with the wrong one.
CREATE TABLE points AS
SELECT *, start_ms // width AS x, end_ms // width AS y
FROM (
    SELECT
        false AS is_document, life AS id, owner, cores, coalesce(start_ms, end_ms) AS start_ms, end_ms,
        unnest(if(lives.start_ms IS NULL, ['idle'], [cores::BIGINT::VARCHAR, if(status = 'completed', NULL, 'removed')])) AS lane
    FROM lives
    UNION ALL
    SELECT
        true, document_row, owner, cores, coalesce(start_ms, try_cast(end_ms - 1000 * coalesce(wall, 0) AS BIGINT)), end_ms,
        unnest([try_cast(cores AS BIGINT)::VARCHAR, if(job_status = 3, 'removed', NULL), if(wall > 0, NULL, 'idle')])
    FROM documents
    JOIN first_documents ON document_row = documents.rowid
), (SELECT greatest(ceil($clock_tolerance), 1)::BIGINT * 1000 AS width)
WHERE lane IS NOT NULL;

CREATE VIEW steps AS FROM range(-1, 2) AS across(dx), range(-1, 2) AS up(dy);

-- Squares that touch. To try each job in a crowd with each document would take quadratic time, so
-- all that are in or beside a crowd count as fitting several.
CREATE TABLE touching AS
WITH squares AS (SELECT is_document, owner, lane, x, y, count(*) > $crowd AS is_crowded FROM points GROUP BY ALL)
SELECT own.is_document, own.owner, own.lane, own.x, own.y, near_x, near_y, own.is_crowded OR near.is_crowded AS is_crowded
FROM (SELECT squares.*, x + dx AS near_x, y + dy AS near_y FROM squares, steps) AS own
JOIN squares AS near
    ON near.is_document = NOT own.is_document AND near.owner = own.owner AND near.lane = own.lane
    AND near.x = near_x AND near.y = near_y;

-- A table of its own, or DuckDB may begin by joining every job to every document of its owner.
CREATE TABLE places_to_look AS
SELECT id, owner, lane, cores, start_ms, end_ms, near_x, near_y
FROM points
JOIN touching USING (is_document, owner, lane, x, y)
WHERE NOT is_document AND NOT is_crowded;

CREATE TABLE fits AS
SELECT DISTINCT j.id AS life, d.id AS document_row, j.cores = d.cores AS has_its_cores
FROM places_to_look AS j
JOIN (FROM points WHERE is_document) AS d ON d.owner = j.owner AND d.lane = j.lane AND d.x = near_x AND d.y = near_y
WHERE greatest(abs(d.start_ms - j.start_ms), abs(d.end_ms - j.end_ms)) <= $clock_tolerance * 1000;

-- Each job and document that fits any other.
CREATE TABLE fitting AS
SELECT is_document, id, sum(others) = 1 AS fits_one
FROM (
    SELECT false AS is_document, life AS id, 1 AS others FROM fits
    UNION ALL
    SELECT true, document_row, 1 FROM fits
    UNION ALL
    SELECT is_document, id, 2 FROM points SEMI JOIN (FROM touching WHERE is_crowded) USING (is_document, owner, lane, x, y)
)
GROUP BY ALL;

INSERT INTO pairs
WITH
    orphans AS (
        SELECT DISTINCT owner, x, y FROM points
        WHERE NOT is_document AND lane <> 'idle' AND id NOT IN (SELECT id FROM fitting WHERE NOT is_document)
    ),
    -- Beside a job that fits none, a document may be that job's, with the wrong cores.
    suspects AS (
        SELECT id FROM points
        SEMI JOIN (SELECT owner, x + dx AS x, y + dy AS y FROM orphans, steps) USING (owner, x, y)
        WHERE is_document
    )
SELECT life, document_row
FROM fits
WHERE has_its_cores AND document_row NOT IN (FROM suspects)
    AND life IN (SELECT id FROM fitting WHERE fits_one AND NOT is_document)
    AND document_row IN (SELECT id FROM fitting WHERE fits_one AND is_document);

-- From here on, a pair's document stands in for the ad.
UPDATE local_rows
SET is_via = true, gracc_id = NULL, global_id = NULL, sent_start_ms = NULL, sent_end_ms = NULL, sent_wall = NULL,
    sent_cores = NULL, sent_gpus = NULL, sent_cpu = NULL;

UPDATE local_rows
SET gracc_id = d.gracc_id, sent_start_ms = d.start_ms, sent_end_ms = d.end_ms, sent_wall = d.wall, sent_cores = lives.cores,
    timed_wall = lives.wall, suspended = lives.suspended
FROM pairs
JOIN lives ON life = pairs.local_row
JOIN documents AS d ON d.rowid = document_row
WHERE local_rows.local_row = life;

UPDATE local_rows
SET later_run_id = d.gracc_id
FROM runs
JOIN pairs ON pairs.local_row = life
JOIN documents AS d ON d.rowid = document_row
WHERE local_rows.local_row = runs.local_row AND runs.local_row <> life;
