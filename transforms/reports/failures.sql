-- about: Failures by exit code, by Grid Engine's failed code, and by host
-- sections: kind
-- chart: bars | jobs | jobs | Failed jobs
WITH
    outcomes AS MATERIALIZED (
        SELECT
            host, status, exit_code, exit_signal, failed_code, has_failed,
            count(*) AS jobs, sum(allocated_core_hours) AS hours
        FROM period_jobs
        GROUP BY ALL
    ),
    failed_codes (failed_code, meaning) AS (
        VALUES (1, 'failed early, on the host'), (3, 'before its config was written'),
            (4, 'before its PID was written'), (6, 'setting its processor set'), (7, 'before the prolog'),
            (8, 'in the prolog'), (9, 'before the PE start'), (10, 'in the PE start'), (11, 'before the job ran'),
            (12, 'before the PE stop'), (13, 'in the PE stop'), (14, 'before the epilog'), (15, 'in the epilog'),
            (16, 'releasing its processor set'), (17, 'killed by a signal'), (18, 'the shepherd failed'),
            (19, 'no exit status was written'), (20, 'an unexpected error file'), (21, 'the host lost track of it'),
            (24, 'migrated'), (25, 'rescheduled'), (26, 'could not open its output'), (27, 'its shell was not found'),
            (28, 'no working directory'), (29, 'AFS set-up failed'), (30, 'it exited with 100'),
            (36, 'a configured daemon failed'), (37, 'over its time or memory limit'),
            (38, 'could not add its group'), (100, 'killed after it started')
    ),
    hosts AS (
        SELECT
            host,
            sum(jobs) AS ran,
            coalesce(sum(jobs) FILTER (has_failed), 0) AS failed,
            sum(hours) FILTER (has_failed) AS failed_hours,
            -- One is added to each count, so that a site with no other failure still has a rate.
            (sum(failed) OVER () - failed + 1) / (sum(ran) OVER () - ran + 2) AS elsewhere
        FROM outcomes
        WHERE host IS NOT NULL
        GROUP BY host
    ),
    kinds AS (
        SELECT
            'exit_code' AS kind,
            CASE
                WHEN exit_signal IS NOT NULL THEN 'signal ' || exit_signal
                WHEN exit_code <> 0 THEN exit_code::VARCHAR
                ELSE 'removed'
            END AS code,
            CASE
                WHEN code = 'removed' THEN 'removed from the queue'
                WHEN code LIKE 'signal%' THEN 'killed by ' || code
                WHEN code = '126' THEN 'not executable'
                WHEN code = '127' THEN 'command not found'
                WHEN try_cast(code AS BIGINT) BETWEEN 129 AND 192 THEN 'killed by signal ' || (try_cast(code AS BIGINT) - 128)
                ELSE 'the job''s own status'
            END AS meaning,
            sum(jobs) AS jobs,
            sum(hours) AS core_hours
        FROM outcomes
        WHERE has_failed AND (exit_signal IS NOT NULL OR exit_code <> 0 OR status = 'removed')
        GROUP BY code
        UNION ALL
        SELECT 'failed_code', failed_code::VARCHAR, coalesce(meaning, 'see sge_status(5)'), sum(jobs), sum(hours)
        FROM outcomes
        LEFT JOIN failed_codes USING (failed_code)
        WHERE failed_code <> 0
        GROUP BY ALL
        UNION ALL
        -- Twice the others' rate, and four standard deviations above it.
        SELECT 'host', host, format('fails {:.0f}%; others {:.0f}%', 100 * failed / ran, 100 * elsewhere), failed, failed_hours
        FROM hosts
        WHERE failed >= 5 AND failed >= 2 * ran * elsewhere
            AND failed - ran * elsewhere >= 4 * sqrt(ran * elsewhere * (1 - elsewhere))
    )
SELECT
    kind, code, meaning, jobs::BIGINT AS jobs,
    ratio(100 * jobs, (SELECT sum(jobs) FROM outcomes)) AS percent_jobs,
    core_hours,
    ratio(100 * core_hours, (SELECT sum(hours) FROM outcomes)) AS percent_hours
FROM kinds
ORDER BY kind, jobs DESC, code;
