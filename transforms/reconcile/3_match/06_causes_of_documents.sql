-- A cause for every document without a job.
-- Reads: local, pairs, documents, days_without_removed_jobs, forwarded, not_run_here, origins
INSERT INTO causes BY NAME
WITH
    spare AS (
        SELECT rowid AS document_row, * FROM documents WHERE rowid NOT IN (SELECT document_row FROM pairs)
    ),
    repeats AS (
        SELECT document_row, if(d.is_own, day_of(d.end_ms), j.day) AS gracc_day, local_row
        FROM spare AS d
        JOIN local AS j USING (gracc_id)
        WHERE local_row IN (SELECT local_row FROM pairs) AND if(
            d.is_own,
            can_be_same(gracc_id, j.sent_start_ms, j.sent_end_ms, d.start_ms, d.end_ms),
            NOT j.is_foreign AND (
                d.end_ms = j.sent_end_ms
                OR is_unique(gracc_id) AND day_of(d.end_ms) IN (j.day, day_of(j.sent_end_ms))
            )
        )
        QUALIFY row_number() OVER (
            PARTITION BY document_row ORDER BY abs(d.end_ms - j.sent_end_ms), j.role, j.end_ms
        ) = 1
    )
SELECT *, false AS has_job, 'duplicate_in_gracc' AS cause FROM repeats
UNION ALL BY NAME
SELECT
    document_row,
    false AS has_job,
    day_of(end_ms) AS gracc_day,
    CASE
        WHEN is_unique(gracc_id)
            AND row_number() OVER (PARTITION BY gracc_id ORDER BY end_ms, document_id) > 1
            THEN 'duplicate_in_gracc'
        WHEN owner IS NOT NULL AND is_outside_users(owner) THEN 'unexpected_in_gracc'
        WHEN job_status = 3 AND gracc_day IN (FROM days_without_removed_jobs) THEN 'removed'
        WHEN is_blind(end_ms - $line_ends_earlier_ms, end_ms) THEN 'outside_history'
        -- Its record was written between the end that GRACC gives it and the time it was sent.
        WHEN is_widely_blind(end_ms, coalesce(sent_ms, end_ms + if(job_status = 3, 7 * 86400000, 0))) THEN 'outside_history'
        -- One that was sent long after its end was written then too, and the probe runs every hour at least.
        WHEN sent_ms - end_ms > 3600000 AND meets_long_pause(sent_ms - 3600000, sent_ms) THEN 'outside_history'
        ELSE 'missing_locally'
    END AS cause,
    if(gracc_id IN (SELECT gracc_id FROM forwarded), 'to_entrypoint', NULL) AS hop
FROM spare
WHERE is_own AND document_row NOT IN (SELECT document_row FROM repeats)
    AND (gracc_id IN (FROM not_run_here)) IS NOT true
    -- A probe can report several schedds, each of which is a source.
    AND (list_contains($others_origins::VARCHAR[], origin_of(gracc_id))) IS NOT true
    -- One job that strayed to another site's probe must not make all that site's jobs ours.
    AND (
        is_main OR EXISTS (
            FROM origins WHERE origin = origin_of(spare.gracc_id) AND coalesce(origins.day = day_of(spare.end_ms), true)
        )
    );
