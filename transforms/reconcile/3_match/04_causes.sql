-- A cause for every pair, every job without a document, and every document without a job.
-- Behind an entrypoint, `hop` says where a job was lost or changed: on its way `to_entrypoint`, or `to_gracc`.
-- Reads: local_rows, pairs, documents, corrected_vos, local, corrected_sites, credited_owners, behind_entrypoint,
-- Reads: quarantined, recent_records, days_without_removed_jobs, forwarded, not_run_here, origins
CREATE TABLE causes AS
WITH
    -- An ad's wall time takes in every run of its job, and each of those has a line of its own.
    may_have_unread_runs AS (
        SELECT local_row FROM local_rows
        WHERE is_via AND sent_start_ms IS NOT NULL AND (
            is_widely_blind(sent_start_ms, start_ms - $clock_tolerance * 1000) AND sent_start_ms < start_ms - $clock_tolerance * 1000
            OR is_widely_blind(end_ms + $clock_tolerance * 1000, sent_end_ms) AND sent_end_ms > end_ms + $clock_tolerance * 1000
        )
    ),
    -- A task shares its id with its job, whose own line may not have been read.
    may_have_unread_job AS (
        SELECT local_row FROM pairs
        JOIN local_rows USING (local_row)
        JOIN documents AS d ON d.rowid = document_row
        WHERE role = 'task' AND is_blind(d.end_ms, d.end_ms)
    ),
    vouched_vos AS (
        SELECT v.day, v.probe, wrong_name, right_name
        FROM pairs
        JOIN local_rows AS j USING (local_row)
        JOIN documents AS d ON d.rowid = document_row
        JOIN corrected_vos AS v ON v.day = day_of(d.end_ms) AND v.probe = d.probe
            AND wrong_name = coalesce(vo_name(d.vo), '') AND right_name = vo_name(j.vo)
        GROUP BY ALL
        HAVING (min(most_hours) < 0.999 * sum(d.wall * d.cores) / 3600) IS NOT true
    ),
    -- DuckDB would else write out each comparison, with its macros, wherever it is named.
    compared AS MATERIALIZED (
        SELECT
            j.local_row,
            document_row,
            -- Another probe's documents are found only through the job, so they go on its day.
            if(d.is_own, day_of(d.end_ms), j.day) AS gracc_day,
            abs(d.end_ms - j.sent_end_ms) < 1000 AS dated_by_rule,
            NOT d.is_own AS other_probe,
            is_other_site(d.site, $site) AND is_site_corrected IS NULL AS other_site,
            is_other_vo(j.vo, d.vo) AND right_name IS NULL AS other_vo,
            d.cores <> j.sent_cores AS other_cores,
            abs(coalesce(d.wall, 0) - j.sent_wall) >= 1 AS other_wall,
            NOT dated_by_rule AS other_end,
            CASE
                WHEN other_end AND unread_job.local_row IS NOT NULL THEN 'outside_history'
                WHEN j.role <> 'job' THEN 'double_counted'
                WHEN j.outside_users THEN 'unexpected_in_gracc'
                WHEN other_probe THEN 'other_probe'
                WHEN other_site THEN 'site_differs'
                WHEN other_vo THEN 'vo_differs'
                WHEN other_cores THEN 'cores_differ'
                WHEN d.cores = 0 AND d.wall > 0 THEN 'no_cores'
                WHEN other_wall THEN 'wall_differs'
                WHEN other_end THEN 'time_differs'
                WHEN j.sent_cores IS NULL AND d.cores * d.wall > 0 OR j.sent_wall IS NULL AND d.wall >= 1
                    OR j.sent_end_ms IS NULL THEN 'partial_record'
            END AS changed_on_the_way,
            -- Only behind an entrypoint can what was sent differ from what ran.
            CASE
                WHEN j.cores <> j.sent_cores THEN 'cores_differ'
                WHEN j.is_via AND abs(j.timed_wall - coalesce(j.sent_wall, 0)) > $clock_tolerance
                    THEN if(unread_run.local_row IS NOT NULL, 'outside_history', 'wall_differs')
            END AS changed_at_the_entrypoint,
            j.is_via,
            CASE
                WHEN gracc_day <> j.day THEN 'other_day'
                WHEN j.wall <> coalesce(j.sent_wall, 0) THEN 'clock_differs'
            END AS harmless,
            d.site AS credited_site, d.vo AS credited_vo, j.vo AS named_vo
        FROM pairs
        JOIN local AS j USING (local_row)
        JOIN documents AS d ON d.rowid = document_row
        LEFT JOIN may_have_unread_runs AS unread_run ON unread_run.local_row = j.local_row
        LEFT JOIN may_have_unread_job AS unread_job ON unread_job.local_row = j.local_row
        LEFT JOIN corrected_sites AS s ON s.day = day_of(d.end_ms) AND s.probe = d.probe AND s.site = d.site
        LEFT JOIN vouched_vos AS v ON v.day = day_of(d.end_ms) AND v.probe = d.probe
            AND wrong_name = coalesce(vo_name(d.vo), '') AND right_name = vo_name(j.vo)
    ),
    paired AS (
        SELECT
            * EXCLUDE (changed_on_the_way, changed_at_the_entrypoint, is_via, harmless, credited_site, credited_vo, named_vo),
            coalesce(changed_on_the_way, changed_at_the_entrypoint, harmless, 'matched') AS cause,
            CASE
                WHEN cause = 'site_differs' THEN credited_site
                WHEN cause = 'vo_differs' THEN concat(named_vo, ' here, ', coalesce(credited_vo, 'none'), ' in GRACC')
            END AS wrong_name,
            CASE
                WHEN wrong_name IS NOT NULL THEN NULL
                WHEN is_via AND changed_on_the_way IS NOT NULL THEN 'to_gracc'
                WHEN changed_at_the_entrypoint IS NOT NULL THEN 'to_entrypoint'
            END AS hop
        FROM compared
    ),
    unpaired AS (
        FROM local WHERE local_row NOT IN (SELECT local_row FROM pairs) AND role <> 'task'
    ),
    -- On a cluster without `users`, several owners whom GRACC does not know look like local users.
    unknown_owners AS (
        SELECT day, owner, true AS looks_local
        FROM (
            SELECT day, owner, count(*) AS jobs FROM unpaired
            WHERE skip IS NULL AND (NOT is_via OR gracc_id IS NULL)
            GROUP BY ALL
        )
        JOIN (SELECT day, count(*) AS days_jobs FROM local_rows WHERE role = 'job' GROUP BY day) USING (day)
        ANTI JOIN credited_owners USING (day, owner)
        WHERE $may_have_local_users AND day IN (SELECT day FROM credited_owners)
        QUALIFY count(*) OVER (PARTITION BY day) > 1 AND sum(jobs) OVER (PARTITION BY day) > 0.1 * days_jobs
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
        WHEN later_run_id IN (SELECT gracc_id FROM documents) THEN 'clock_differs'
        WHEN left_ms > $pending_since OR file_offset > recent_from THEN 'pending'
        -- An ad is written soon after its job completes, but days later if that was held or rerun.
        WHEN is_via AND coalesce(gracc_id, later_run_id) IS NULL AND (
            is_blind(end_ms, end_ms + $clock_tolerance * 1000)
            OR is_widely_blind(end_ms - $clock_tolerance * 1000, end_ms)
            OR status <> 'completed' AND is_widely_blind(end_ms, end_ms + 7 * 86400000)
            OR was_skipped(end_ms, end_ms + 7 * 86400000)
        ) THEN 'outside_history'
        -- Whether its schedd is behind an entrypoint, and so holds it back, shows on the days around it.
        WHEN NOT is_via AND NOT routed AND vo IS NULL AND was_skipped(end_ms - 7 * 86400000, end_ms + 7 * 86400000)
            AND day NOT IN (SELECT day FROM behind_entrypoint) THEN 'outside_history'
        WHEN looks_local THEN 'maybe_local'
        ELSE 'missing_in_gracc'
    END AS cause,
    (
        SELECT min(coalesce(q.quarantine, 'no reason given')) FROM quarantined AS q
        WHERE skip IS NULL AND q.gracc_id = unpaired.gracc_id AND (is_unique(q.gracc_id) OR floor(q.wall) = floor(sent_wall))
    ) AS quarantine_reason,
    CASE
        WHEN is_via AND skip IS NULL AND looks_local IS NULL
            THEN if(coalesce(gracc_id, later_run_id) IS NULL OR sent_end_ms IS NULL, 'to_entrypoint', 'to_gracc')
    END AS hop
FROM unpaired
LEFT JOIN unknown_owners USING (day, owner)
LEFT JOIN recent_records ON recent_file_id = file_id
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
        WHEN job_status = 3 AND gracc_day IN (FROM days_without_removed_jobs) THEN 'removed'
        WHEN is_blind(end_ms - $line_ends_earlier_ms, end_ms) THEN 'outside_history'
        -- Its record was written between the end that GRACC gives it and the time it was sent.
        WHEN is_widely_blind(end_ms, coalesce(sent_ms, end_ms + if(job_status = 3, 7 * 86400000, 0))) THEN 'outside_history'
        -- One that was sent long after its end was written then too, and the probe runs every hour at least.
        WHEN sent_ms - end_ms > 3600000 AND meets_long_pause(sent_ms - 3600000, sent_ms)
            AND (job_status = 3 OR sent_ms - end_ms > 86400000) THEN 'outside_history'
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
