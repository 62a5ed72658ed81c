-- about: Cores in use and jobs waiting, over time
-- by: day hour week
-- chart: lines | mean_cores peak_cores | cores | Cores in use
-- chart: lines | mean_waiting peak_waiting | jobs | Jobs waiting
WITH
    spans AS (
        SELECT
            epoch_ms(submit_time) // 1000 AS submitted,
            epoch_ms(coalesce(start_time, end_time, submit_time)) // 1000 AS waited_until,
            epoch_ms(start_time) // 1000 AS started,
            epoch_ms(gracc_end_time) // 1000 AS ended,
            -- Its hours spread evenly over its run, so that the curve's area is what was allocated.
            ratio(allocated_core_hours * 3600, ended - started) AS cores
        FROM records_since
        WHERE role = 'job'
    ),
    changes AS (
        SELECT
            unnest([started, ended, submitted, waited_until]) AS second,
            unnest([cores, -cores, 0, 0]) AS cores,
            unnest([0, 0, waits, -waits]) AS waiting
        FROM (SELECT *, (waited_until >= submitted)::INTEGER AS waits FROM spans)
    ),
    -- Quarters of an hour, on which every time zone's hours and days begin.
    quarters AS MATERIALIZED (
        SELECT
            second // 900 AS quarter,
            sum(cores) AS cores, sum(cores * (second % 900)) / 900 AS cores_late,
            sum(waiting) AS waiting, sum(waiting * (second % 900)) / 900 AS waiting_late
        FROM changes
        WHERE second IS NOT NULL
        GROUP BY quarter
    ),
    levels AS (
        SELECT
            wall_clock(to_timestamp(quarter * 900)) AS moment,
            greatest(round(sum(cores) OVER so_far - coalesce(cores_late, 0), 6), 0) AS cores,
            greatest(sum(waiting) OVER so_far - coalesce(waiting_late, 0), 0) AS waiting
        FROM (SELECT unnest(generate_series(min(quarter) - 104, max(quarter) + 104)) AS quarter FROM quarters)
        LEFT JOIN quarters USING (quarter)
        WINDOW so_far AS (ORDER BY quarter)
    )
SELECT
    if(list_contains($by, 'week'), date_trunc('week', moment)::DATE, NULL) AS week,
    if(list_contains($by, 'day'), moment::DATE, NULL) AS day,
    if(list_contains($by, 'hour'), date_trunc('hour', moment), NULL) AS hour,
    avg(cores) AS mean_cores,
    max(cores) AS peak_cores,
    avg(waiting) AS mean_waiting,
    max(waiting) AS peak_waiting
FROM levels
WHERE in_period(moment::DATE) AND moment::DATE BETWEEN
    (SELECT wall_clock(to_timestamp(min(quarter) * 900))::DATE FROM quarters)
    AND (SELECT wall_clock(to_timestamp(max(quarter) * 900))::DATE FROM quarters)
GROUP BY 1, 2, 3
ORDER BY 1, 2, 3;
