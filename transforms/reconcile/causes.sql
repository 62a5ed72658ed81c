CREATE TABLE uncovered AS SELECT unnest($uncovered::BIGINT[][]) AS span;

CREATE MACRO is_uncovered(ms) AS EXISTS (FROM uncovered WHERE ms >= span[1] AND ms < span[2]);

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
            END AS changed_on_the_way,
            -- Only behind an entrypoint can what was sent differ from what ran.
            CASE
                WHEN j.cores <> j.sent_cores THEN 'cores_differ'
                WHEN abs(j.timed_wall - j.sent_wall) > $clock_tolerance THEN 'wall_differs'
            END AS changed_at_the_entrypoint,
            coalesce(
                changed_on_the_way,
                changed_at_the_entrypoint,
                CASE WHEN gracc_day <> j.day THEN 'other_day' WHEN j.wall <> j.sent_wall THEN 'clock_differs' END,
                'matched'
            ) AS cause,
            CASE
                WHEN j.is_via AND changed_on_the_way IS NOT NULL THEN 'entrypoint to GRACC'
                WHEN changed_at_the_entrypoint IS NOT NULL THEN 'cluster to entrypoint'
            END AS note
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
SELECT * EXCLUDE (changed_on_the_way, changed_at_the_entrypoint), true AS has_job FROM paired
UNION ALL BY NAME
SELECT
    local_row,
    true AS has_job,
    CASE
        WHEN skip IS NOT NULL THEN 'not_reported'
        WHEN is_in_later_run THEN 'clock_differs'
        WHEN left_ms > $pending_since THEN 'pending'
        WHEN is_via AND gracc_id IS NULL AND is_uncovered(end_ms) THEN 'outside_history'
        ELSE 'missing_in_gracc'
    END AS cause,
    coalesce(
        skip,
        (
            SELECT 'in quarantine: ' || min(coalesce(q.quarantine, 'no reason given')) FROM quarantined AS q
            WHERE q.gracc_id = local.gracc_id AND (is_unique(q.gracc_id) OR floor(q.wall) = floor(sent_wall))
        ),
        CASE WHEN is_via THEN if(gracc_id IS NULL, 'cluster to entrypoint', 'entrypoint to GRACC') END
    ) AS note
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
        WHEN is_uncovered(end_ms) THEN 'outside_history'
        ELSE 'missing_locally'
    END AS cause,
    if(gracc_id IN (SELECT gracc_id FROM forwarded), 'cluster to entrypoint', NULL) AS note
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
