-- about: A period on one page: headline figures and, with --html, the main charts
-- with: usage week | Usage by week
-- with: usage project | Usage by project
-- with: load day | Load
-- with: efficiency owner | Efficiency
-- with: waits | Waits
-- with: failures | Failures

-- DuckDB's median would hold every job's wait in memory, twice.
WITH waits AS (
    SELECT wait, sum(count(*)) OVER (ORDER BY wait) AS so_far, sum(count(*)) OVER () AS everyone
    FROM (SELECT epoch_ms(start_time) - epoch_ms(submit_time) AS wait FROM period_jobs)
    WHERE wait IS NOT NULL
    GROUP BY wait
)
SELECT
    count(*) AS jobs,
    count(DISTINCT owner) AS owners,
    sum(core_hours) AS core_hours,
    coalesce(sum(gpus * wall_seconds), 0) / 3600 AS gpu_hours,
    ratio(100 * sum(cpu_seconds) FILTER (allocated_core_hours > 0) / 3600, sum(allocated_core_hours)) AS percent_cpu_used,
    ratio(100 * count(*) FILTER (has_failed), count(*)) AS percent_failed,
    (
        SELECT (min(wait) FILTER (2 * so_far >= everyone) + min(wait) FILTER (2 * so_far > everyone)) / 120000
        FROM waits
    ) AS median_wait_minutes
FROM whole_jobs
HAVING count(*) > 0;
