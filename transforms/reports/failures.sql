-- about: Failures by exit code, by the scheduler's failed code, and by host
-- sections: kind
-- chart: bars | jobs | jobs | Failed jobs
WITH
    outcomes AS MATERIALIZED (
        SELECT
            scheduler, host, status, exit_code, exit_signal, failed_code, has_failed,
            count(*) AS jobs, sum(allocated_core_hours) AS hours
        FROM period_jobs
        GROUP BY ALL
    ),
    failed_codes AS (
        SELECT unnest($failed_codes::STRUCT(scheduler VARCHAR, failed_code BIGINT, meaning VARCHAR)[], recursive := true)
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
        SELECT 'failed_code', failed_code::VARCHAR, coalesce(meaning, 'see the scheduler''s manual'), sum(jobs), sum(hours)
        FROM outcomes
        LEFT JOIN failed_codes USING (scheduler, failed_code)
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
