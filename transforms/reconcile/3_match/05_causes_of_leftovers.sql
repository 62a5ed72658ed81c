-- In place of the other two files on jobs and documents without a pair, behind a hosted entrypoint.
-- Reads: lives, runs, fitting, pairs, documents, first_documents, local, corrected_sites, last_runs
CREATE TABLE leftovers AS
SELECT *, day_of(end_ms) AS day, (is_document, id) IN (SELECT (is_document, id) FROM fitting) AS fits_any
FROM (
    SELECT
        false AS is_document, life AS id, owner, end_ms, cores, seconds, suspended,
        -- Removed before the entrypoint saw it start, it would have no document. The tolerance is for
        -- the lags at both ends, and only one of them counts here.
        wall <= $clock_tolerance / 2 AND status <> 'completed' AS may_be_alone,
        left_ms > $pending_since OR status = 'requeued' AND is_widely_blind(end_ms, end_ms + 7 * 86400000) AS is_in_doubt
    FROM lives
    WHERE start_ms IS NOT NULL AND life NOT IN (SELECT local_row FROM pairs)
    UNION ALL
    SELECT
        true, document_row, owner, end_ms, cores, core_seconds(wall, cores), 0,
        -- Its job may never have started.
        coalesce(wall, 0) = 0,
        is_blind(end_ms - $clock_tolerance * 1000, end_ms + $clock_tolerance * 1000) OR was_skipped(start_ms, end_ms)
    FROM documents
    JOIN first_documents ON document_row = documents.rowid
    WHERE document_row NOT IN (SELECT document_row FROM pairs)
);

INSERT INTO causes BY NAME
SELECT
    local_row,
    true AS has_job,
    CASE
        WHEN skip IS NOT NULL THEN 'not_reported'
        WHEN later_run_id IS NOT NULL THEN if(credited_cores <> cores, 'cores_differ', 'clock_differs')
        ELSE 'unpaired'
    END AS cause,
    credited_cores,
    CASE WHEN cause = 'unpaired' THEN if(fits_any, 'no sure match', 'no document fits') END AS why_unpaired
FROM local
LEFT JOIN last_runs USING (later_run_id)
LEFT JOIN (SELECT local_row, life FROM runs) USING (local_row)
LEFT JOIN (SELECT id AS life, fits_any FROM leftovers WHERE NOT is_document) USING (life)
WHERE local_row NOT IN (SELECT local_row FROM pairs) AND role <> 'task';

-- What is wrong with a document by itself needs no pair to show.
INSERT INTO causes BY NAME
SELECT
    d.rowid AS document_row,
    false AS has_job,
    day_of(d.end_ms) AS gracc_day,
    is_other_site(d.site, $site) AND is_site_corrected IS NULL AS other_site,
    CASE
        WHEN id IS NULL THEN 'duplicate_in_gracc'
        WHEN other_site THEN 'site_differs'
        WHEN d.cores = 0 AND d.wall > 0 THEN 'no_cores'
        ELSE 'unpaired'
    END AS cause,
    if(cause = 'site_differs', d.site, NULL) AS wrong_name,
    CASE WHEN cause = 'unpaired' THEN if(fits_any, 'no sure match', 'no job fits') END AS why_unpaired
FROM documents AS d
LEFT JOIN (SELECT id, fits_any FROM leftovers WHERE is_document) ON id = d.rowid
LEFT JOIN corrected_sites AS s ON s.day = day_of(d.end_ms) AND s.probe = d.probe AND s.site = d.site
WHERE d.rowid NOT IN (SELECT document_row FROM pairs);
