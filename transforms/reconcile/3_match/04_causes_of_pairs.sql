-- A cause for every job that has a document. The next two files add the rest.
-- Behind an entrypoint, `hop` says where a job was lost or changed: on its way `to_entrypoint`, or `to_gracc`.
-- Reads: local_rows, local, pairs, documents, corrected_vos, corrected_sites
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
                WHEN j.is_via AND j.cores <> j.sent_cores AND j.sent_wall > 0 THEN 'cores_differ'
                WHEN j.is_via AND clock_error(j.sent_wall, j.timed_wall, j.suspended) > $clock_tolerance
                    THEN if(unread_run.local_row IS NOT NULL, 'outside_history', 'wall_differs')
            END AS changed_at_the_entrypoint,
            j.is_via,
            CASE
                WHEN j.is_via AND j.wall > 0 AND coalesce(j.sent_wall, 0) = 0 THEN 'between_polls'
                WHEN gracc_day <> j.day THEN 'other_day'
                -- Unless the suspension is so short that it is lost in the lag.
                WHEN j.suspended > 0 AND j.sent_wall - j.timed_wall > j.suspended / 2 THEN 'suspended'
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
    )
SELECT *, true AS has_job, NULL::VARCHAR AS quarantine_reason, NULL::VARCHAR AS why_unpaired,
    NULL::DOUBLE AS credited_cores
FROM paired;

-- An entrypoint reports all the runs of a job with the cores of the last.
CREATE VIEW last_runs AS
SELECT gracc_id AS later_run_id, min(cores) AS credited_cores FROM documents GROUP BY gracc_id;
