-- about: Waits and expansion factor, by queue and job size
-- chart: bars | median_minutes p95_minutes | minutes | Wait before the start
-- chart: bars | expansion_factor | (wait + wall) / wall | Expansion factor
WITH groups AS (
    SELECT
        queue,
        CASE WHEN cores <= 1 THEN 1 WHEN cores <= 4 THEN 2 WHEN cores <= 8 THEN 3 WHEN cores <= 32 THEN 4 WHEN cores > 32 THEN 5 END AS size,
        count(*) AS jobs,
        avg(wait) / 60 AS mean_minutes,
        quantile_cont(wait / 60, [0.5, 0.9, 0.95]) AS quantiles,
        max(wait) / 60 AS max_minutes,
        -- (wait + wall) / wall, weighted by core time as Open XDMoD weights it by node time.
        ratio(sum((wait + wall_seconds) * coalesce(cores, 1)), sum(wall_seconds * coalesce(cores, 1))) AS expansion_factor
    FROM (SELECT *, (epoch_ms(start_time) - epoch_ms(submit_time)) / 1000 AS wait FROM period_jobs)
    WHERE wait >= 0
    GROUP BY queue, size
)
SELECT
    queue, ['1', '2-4', '5-8', '9-32', '33+'][size] AS cores, jobs, mean_minutes,
    quantiles[1] AS median_minutes, quantiles[2] AS p90_minutes, quantiles[3] AS p95_minutes,
    max_minutes, expansion_factor
FROM groups
ORDER BY queue, size;
