-- How far a day's totals may be off only because an entrypoint, which polls, times its jobs otherwise,
-- and reports all the runs of a job together, when the last has ended.
-- Reads: local, gracc_hours
WITH runs AS (
    SELECT
        *,
        wall * cores AS seconds,
        (lead(submit_ms) OVER (PARTITION BY job_id ORDER BY end_ms) <= end_ms + $clock_tolerance * 1000) IS TRUE AS is_rerun,
        -- Jobs that end just before midnight may be seen just after it.
        day_of(end_ms + $clock_tolerance * 1000) > day AS is_late
    FROM local
    WHERE day BETWEEN $first_day - 31 AND $last_day + 31 AND skip IS NULL AND role = 'job'
)
SELECT
    day,
    sum(if(is_rerun, seconds, least(wall, $clock_tolerance) * cores)) AS seconds_short,
    sum($clock_tolerance * cores + if(is_rerun, 0, earlier_seconds)) AS seconds_over,
    max(cores) AS most_cores,
    count(*) FILTER (is_rerun) AS reruns,
    count(*) FILTER (is_late) AS late_jobs,
    coalesce(sum(seconds) FILTER (is_late), 0) AS late_seconds,
    -- They can be missing from this day only as far as the next one's first hour holds them.
    least(late_seconds, (SELECT coalesce(sum(core_hours), 0) * 3600 FROM gracc_hours WHERE hour_ms = epoch_ms(days.day + 1))) AS seconds_seen_late
FROM (SELECT *, sum(if(is_rerun, seconds, 0)) OVER (PARTITION BY job_id ORDER BY end_ms) AS earlier_seconds FROM runs) AS days
WHERE day BETWEEN $first_day - 1 AND $last_day
GROUP BY day;
