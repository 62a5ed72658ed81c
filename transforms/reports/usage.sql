-- about: Jobs and core, CPU and GPU hours, with shares
-- by: owner project group vo queue host source day week month
-- takes: split
-- chart: bars | core_hours cpu_hours | hours | Core and CPU hours
-- chart: bars | jobs | jobs | Jobs
WITH
    runs AS (
        SELECT
            *,
            coalesce(wall_clock(gracc_end_time), local_day) AS run_end,
            greatest(least(wall_clock(start_time), run_end), run_end - INTERVAL 400 DAY) AS run_start
        FROM records_since
        WHERE $split AND start_time IS NOT NULL AND local_day IS NOT NULL
    ),
    -- Split, a job's hours go to the days that it ran on; the job itself counts on the day it ended.
    parts AS (
        SELECT *, local_day AS part_day, role = 'job' AS counts, if($split AND start_time IS NOT NULL AND local_day IS NOT NULL, 0, 1) AS share
        FROM period_records
        UNION ALL BY NAME
        SELECT
            *,
            false AS counts,
            coalesce(
                ratio(epoch(least(run_end, part_day + 1) - greatest(run_start, part_day)), epoch(run_end - run_start)), 1
            ) AS share
        FROM (SELECT *, unnest(generate_series(run_start::DATE, run_end::DATE, INTERVAL 1 DAY))::DATE AS part_day FROM runs)
        WHERE in_period(part_day) AND share > 0
    ),
    daily AS (
        SELECT
            if(list_contains($by, 'owner'), owner, NULL) AS owner,
            if(list_contains($by, 'project'), project, NULL) AS project,
            if(list_contains($by, 'group'), owner_group, NULL) AS "group",
            if(list_contains($by, 'vo'), vo, NULL) AS vo,
            if(list_contains($by, 'queue'), queue, NULL) AS queue,
            if(list_contains($by, 'host'), host, NULL) AS host,
            if(list_contains($by, 'source'), source, NULL) AS source,
            if(list_has_any($by, ['day', 'week', 'month']), part_day, NULL) AS part_day,
            sum(counts::INTEGER) AS jobs,
            sum(share * core_hours) AS core_hours,
            sum(share * allocated_core_hours) AS allocated_core_hours,
            sum(share * cpu_seconds) / 3600 AS cpu_hours,
            coalesce(sum(if(role = 'job', share * gpus * wall_seconds, 0)), 0) / 3600 AS gpu_hours,
            sum(if(role = 'job', share * wall_seconds, 0)) / 3600 AS wall_hours
        FROM parts
        WHERE role IN ('job', 'task')
        GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
    ),
    groups AS (
        SELECT
            owner, project, "group", vo, queue, host, source,
            if(list_contains($by, 'day'), part_day, NULL) AS day,
            if(list_contains($by, 'week'), week_of(part_day), NULL) AS week,
            if(list_contains($by, 'month'), strftime(part_day, '%Y-%m'), NULL) AS month,
            sum(jobs)::BIGINT AS jobs,
            sum(COLUMNS('_hours$'))
        FROM daily
        GROUP BY ALL
    )
SELECT
    *,
    ratio(100 * jobs, sum(jobs) OVER ()) AS percent_jobs,
    ratio(100 * core_hours, sum(core_hours) OVER ()) AS percent_core_hours
FROM groups
ORDER BY month, week, day, core_hours DESC, owner, project, "group", vo, queue, host, source;

SELECT format('In all: {:t,} jobs, {:t,.2f} core-hours.', sum(jobs)::BIGINT, sum(core_hours)) FROM answer;
