-- What each queue's latest jobs ran and waited, and the most that it has been seen to hold.
WITH
    started AS MATERIALIZED (
        SELECT
            queue, cores, wall_seconds, requested_seconds, epoch_ms(start_time) AS start_ms,
            epoch_ms(gracc_end_time) AS end_ms, (start_ms - epoch_ms(submit_time)) / 1000 AS wait
        FROM jobs
        WHERE list_contains($sources, source) AND role = 'job' AND wait >= 0 AND allocated_core_hours > 0 AND queue IS NOT NULL
    ),
    peaks AS (
        SELECT queue, max(in_use) AS cpus
        FROM (
            SELECT queue, sum(sum(change)) OVER (PARTITION BY queue ORDER BY moment) AS in_use
            FROM (SELECT queue, unnest([start_ms, end_ms]) AS moment, unnest([cores, -cores]) AS change FROM started)
            GROUP BY queue, moment
        )
        GROUP BY queue
    )
SELECT
    queue,
    cpus::BIGINT AS cpus,
    list_avg(max_by(wall_seconds, end_ms, 100)) AS mean_run_seconds,
    list_median(max_by(wait, start_ms, 100)) AS estimated_wait_seconds,
    max(greatest(requested_seconds, wall_seconds)) AS max_seconds,
    median(wait) AS wait_p50_seconds,
    quantile_cont(wait, 0.95) AS wait_p95_seconds
FROM started
JOIN peaks USING (queue)
GROUP BY queue, cpus
ORDER BY queue;
