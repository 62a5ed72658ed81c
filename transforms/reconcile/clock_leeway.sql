-- How far a day's totals may be off only because an entrypoint, which polls, times its jobs otherwise.
SELECT
    day,
    sum(least(wall, $clock_tolerance) * cores) AS seconds_short,
    sum($clock_tolerance * cores) AS seconds_over,
    max(cores) AS most_cores,
    -- Jobs that end just before midnight may be seen just after it.
    count(*) FILTER (is_late) AS late_jobs,
    coalesce(sum(wall * cores) FILTER (is_late), 0) AS late_seconds
FROM (SELECT *, day_of(end_ms + $clock_tolerance * 1000) > day AS is_late FROM local)
WHERE day BETWEEN $first_day - 1 AND $last_day AND skip IS NULL AND role = 'job'
GROUP BY day;
