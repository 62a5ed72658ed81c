-- about: A period on one page: headline figures and, with --html, the main charts
-- title: Usage overview
-- needs: whole_jobs
-- with: usage week | Usage by week
-- with: usage project | Usage by project
-- with: load day | Load
-- with: efficiency owner | Efficiency
-- with: waits | Waits
-- with: failures | Failures

-- DuckDB's median would hold every job's wait in memory, twice.
WITH
    waits AS (
        SELECT wait, sum(count(*)) OVER (ORDER BY wait) AS so_far, sum(count(*)) OVER () AS everyone
        FROM (SELECT epoch_ms(start_time) - epoch_ms(submit_time) AS wait FROM period_jobs)
        WHERE wait IS NOT NULL
        GROUP BY wait
    ),
    -- Its count(DISTINCT owner) would hold every job's owner.
    by_owner AS (
        SELECT
            owner,
            count(*) AS owned,
            count(*) FILTER (has_failed) AS failed,
            sum(core_hours) AS hours,
            sum(allocated_core_hours) AS allocated_hours,
            sum(gpus * wall_seconds) AS gpu_seconds,
            sum(cpu_seconds) FILTER (allocated_core_hours > 0) AS used_seconds
        FROM whole_jobs
        GROUP BY owner
    )
SELECT
    sum(owned)::BIGINT AS jobs,
    count(owner) AS owners,
    sum(hours) AS core_hours,
    coalesce(sum(gpu_seconds), 0) / 3600 AS gpu_hours,
    ratio(100 * sum(used_seconds) / 3600, sum(allocated_hours)) AS percent_cpu_used,
    ratio(100 * sum(failed), sum(owned)) AS percent_failed,
    (
        SELECT (min(wait) FILTER (2 * so_far >= everyone) + min(wait) FILTER (2 * so_far > everyone)) / 120000
        FROM waits
    ) AS median_wait_minutes
FROM by_owner
HAVING count(*) > 0;
