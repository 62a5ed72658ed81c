-- about: What was asked for against what was used, and the hours that could be saved
-- by: owner project queue command
-- needs: whole_jobs
-- chart: bars | idle_hours evicted_hours failed_hours | core-hours | Hours that could be saved
-- chart: bars | percent_cpu percent_memory percent_time | percent used | Used, of what was asked for
WITH shares AS (
    SELECT
        *,
        allocated_core_hours AS held,
        -- Each hour is lost in at most one way: to a failure, else to an eviction, else to idle cores.
        CASE
            WHEN has_failed THEN 0
            WHEN status = 'requeued' THEN 1
            ELSE coalesce(ratio(evicted_seconds, wall_seconds), 0)
        END AS evicted_share
    FROM whole_jobs
    WHERE allocated_core_hours > 0
)
SELECT
    if(list_contains($by, 'owner'), owner, NULL) AS owner,
    if(list_contains($by, 'project'), project, NULL) AS project,
    if(list_contains($by, 'queue'), queue, NULL) AS queue,
    if(list_contains($by, 'command'), command, NULL) AS command,
    count(*) AS jobs,
    sum(held) AS allocated_core_hours,
    ratio(100 * sum(cpu_seconds) / 3600, sum(held) FILTER (cpu_seconds IS NOT NULL)) AS percent_cpu,
    ratio(
        100 * sum(used_memory_mb * wall_seconds) FILTER (requested_memory_mb > 0),
        sum(requested_memory_mb * wall_seconds) FILTER (used_memory_mb IS NOT NULL)
    ) AS percent_memory,
    ratio(100 * sum(wall_seconds) FILTER (requested_seconds > 0), sum(requested_seconds)) AS percent_time,
    sum(greatest(runs - 1, (status = 'requeued')::INTEGER, 0))::BIGINT AS restarts,
    sum(if(has_failed, 0, (1 - evicted_share) * greatest(held - cpu_seconds / 3600, 0))) AS idle_hours,
    sum(held * evicted_share) AS evicted_hours,
    sum(if(has_failed, held, 0)) AS failed_hours,
    idle_hours + evicted_hours + failed_hours AS savable_hours
FROM shares
GROUP BY 1, 2, 3, 4
ORDER BY savable_hours DESC, 1, 2, 3, 4;
