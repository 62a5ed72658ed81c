-- A cause for every job without a document.
-- Reads: local_rows, local, pairs, documents, credited_owners, behind_entrypoint, quarantined, recent_records, last_runs, skipped
INSERT INTO causes BY NAME
WITH
    unpaired AS (
        SELECT
            *,
            -- Removed before the entrypoint saw it start, it has no end, and GRACC sets it aside.
            ad_status IS NOT NULL AND sent_end_ms IS NULL AND timed_wall <= $clock_tolerance AS is_unseen
        FROM local
        WHERE local_row NOT IN (SELECT local_row FROM pairs) AND role <> 'task'
    ),
    -- These two are set apart, or each test of time below would be made for every job.
    without_ads AS MATERIALIZED (FROM unpaired WHERE is_via AND ad_status IS NULL),
    unrouted AS MATERIALIZED (
        FROM unpaired WHERE NOT is_via AND NOT routed AND vo IS NULL AND EXISTS (FROM skipped)
    ),
    -- A document that may be the job's shows when its ad was written, as after a stall of the router.
    sent_late AS (
        SELECT j.local_row
        FROM without_ads AS j
        ASOF JOIN (
            FROM documents
            WHERE rowid NOT IN (SELECT document_row FROM pairs) AND sent_ms - end_ms > 3600000
                AND may_lack_ads(end_ms, sent_ms, true)
        ) AS d ON d.owner = j.owner AND j.end_ms <= d.end_ms
        WHERE d.end_ms - j.end_ms <= $clock_tolerance * 1000
    ),
    may_be_unread AS (
        -- An ad is written soon after its job completes, but days later if that was held or rerun.
        SELECT local_row FROM without_ads
        WHERE may_lack_ads(end_ms, end_ms + $clock_tolerance * 1000, false)
            OR may_lack_ads(end_ms - $clock_tolerance * 1000, end_ms, true)
            OR may_go_on(status, failed_code) AND may_lack_ads(end_ms, end_ms + 7 * 86400000, true)
            OR were_ads_skipped(end_ms, end_ms + 7 * 86400000)
        UNION ALL
        FROM sent_late
        UNION ALL
        -- Its ad's wall time is not that of its runs, of which one may not have been read.
        SELECT local_row FROM unpaired
        WHERE ad_status IS NOT NULL AND coalesce(gracc_id, later_run_id) IS NULL
            AND is_widely_blind(least(sent_start_ms, end_ms), left_ms)
        UNION ALL
        -- Whether its schedd is behind an entrypoint, and so holds it back, shows on the days around it.
        SELECT local_row FROM unrouted
        WHERE was_skipped(end_ms - 7 * 86400000, end_ms + 7 * 86400000) AND day NOT IN (SELECT day FROM behind_entrypoint)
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
    )
SELECT
    local_row,
    true AS has_job,
    CASE
        WHEN skip IS NOT NULL THEN 'not_reported'
        WHEN is_unseen THEN 'between_polls'
        WHEN credited_cores IS NOT NULL THEN if(credited_cores <> cores, 'cores_differ', 'clock_differs')
        WHEN left_ms > $pending_since OR file_offset > recent_from THEN 'pending'
        WHEN local_row IN (FROM may_be_unread) THEN 'outside_history'
        WHEN looks_local THEN 'maybe_local'
        ELSE 'missing_in_gracc'
    END AS cause,
    (
        SELECT min(coalesce(q.quarantine, 'no reason given')) FROM quarantined AS q
        WHERE skip IS NULL AND is_unseen IS NOT true AND q.gracc_id = unpaired.gracc_id
            AND (is_unique(q.gracc_id) OR floor(q.wall) = floor(sent_wall))
    ) AS quarantine_reason,
    credited_cores,
    CASE
        WHEN credited_cores IS NOT NULL THEN if(credited_cores <> cores, 'to_entrypoint', NULL)
        WHEN is_via AND skip IS NULL AND is_unseen IS NOT true AND looks_local IS NULL
            THEN if(coalesce(gracc_id, later_run_id) IS NULL OR sent_end_ms IS NULL, 'to_entrypoint', 'to_gracc')
    END AS hop
FROM unpaired
LEFT JOIN unknown_owners USING (day, owner)
LEFT JOIN last_runs USING (later_run_id)
LEFT JOIN recent_records ON recent_file_id = file_id;
