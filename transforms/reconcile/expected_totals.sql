-- Each day's books, in the shape of day_causes, as they would be if GRACC were right.
WITH
    sent AS (
        SELECT *, if(skip IS NULL, day_of(sent_end_ms), NULL) AS gracc_day, core_seconds(wall, cores) AS seconds
        FROM local
        WHERE role <> 'task'
    ),
    by_day AS (
        SELECT day, true AS on_local, (gracc_day = day) IS TRUE AS on_gracc, * EXCLUDE (day) FROM sent
        UNION ALL
        SELECT gracc_day, false, true, * EXCLUDE (day) FROM sent WHERE gracc_day <> day
    )
SELECT
    day,
    CASE WHEN skip IS NOT NULL THEN 'not_reported' WHEN on_local AND on_gracc THEN 'matched' ELSE 'other_day' END AS cause,
    count(*) AS jobs,
    count(*) FILTER (on_local) AS local_jobs,
    sum(if(on_local, exact_seconds(wall), 0)) AS local_wall,
    sum(if(on_local AND role = 'job', seconds, 0)) AS local_seconds,
    min(end_ms) FILTER (on_local) AS local_first,
    max(end_ms) FILTER (on_local) AS local_last,
    count(*) FILTER (on_gracc) AS gracc_jobs,
    sum(if(on_gracc, exact_seconds(wall), 0)) AS gracc_wall,
    sum(if(on_gracc, seconds, 0)) AS gracc_seconds,
    NULL AS gracc_first,
    NULL AS gracc_last,
    gracc_seconds - local_seconds AS difference,
    0 AS at_stake
FROM by_day
WHERE day BETWEEN $first_day AND $last_day
GROUP BY day, cause;
