-- A cause for every pair, every job without a document, and every document without a job.
CREATE TABLE causes AS
WITH
    paired AS (
        SELECT
            local_row,
            document_row,
            -- Another probe's documents are found only through the job, so they go on its day.
            if(d.is_own, day_of(d.end_ms), j.day) AS gracc_day,
            abs(d.end_ms - j.sent_end_ms) < 1000 AS dated_by_rule,
            CASE
                WHEN j.role <> 'job' THEN 'double_counted'
                WHEN j.outside_users THEN 'unexpected_in_gracc'
                WHEN NOT d.is_own THEN 'other_probe'
                WHEN d.cores <> coalesce(j.sent_cores, 0) THEN 'cores_differ'
                WHEN abs(coalesce(d.wall, 0) - coalesce(j.sent_wall, 0)) >= 1 THEN 'wall_differs'
                WHEN dated_by_rule IS NOT TRUE THEN 'time_differs'
                WHEN gracc_day <> j.day THEN 'other_day'
                ELSE 'matched'
            END AS cause
        FROM pairs
        JOIN local AS j USING (local_row)
        JOIN documents AS d ON d.rowid = document_row
    ),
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
SELECT *, true AS has_job FROM paired
UNION ALL BY NAME
SELECT
    local_row,
    true AS has_job,
    CASE
        WHEN skip IS NOT NULL THEN 'not_reported'
        WHEN left_ms > $pending_since THEN 'pending'
        ELSE 'missing_in_gracc'
    END AS cause
FROM local
WHERE local_row NOT IN (SELECT local_row FROM pairs) AND role <> 'task'
UNION ALL BY NAME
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
        WHEN job_status = 3 AND (SELECT lacks_removed_jobs FROM history) THEN 'removed'
        WHEN EXISTS (
            FROM unnest($uncovered::BIGINT[][]) AS spans (span)
            WHERE end_ms >= span[1] AND end_ms < span[2]
        ) THEN 'outside_history'
        ELSE 'missing_locally'
    END AS cause
FROM spare
WHERE is_own AND document_row NOT IN (SELECT document_row FROM repeats)
    -- One job that strayed to another site's probe must not make all that site's jobs ours.
    AND (
        probe IN (SELECT probe FROM probes WHERE is_main)
        OR origin_of(gracc_id) IN (
            SELECT origin_of(gracc_id) FROM local_rows
            WHERE (SELECT NOT bool_and(is_main) FROM probes)
            UNION SELECT origin_of(gracc_id) FROM sample
        )
    );
