-- Each day's books by cause. Amounts are exact core-seconds.
-- Reads: books
SELECT
    day,
    cause,
    count(*) AS jobs,
    sum(difference) AS difference,
    sum(at_stake) AS at_stake,
    count(*) FILTER (on_local) AS local_jobs,
    sum(if(on_local, exact_seconds(local_wall_seconds), 0)) AS local_wall,
    sum(local_seconds) AS local_seconds,
    min(local_end_ms) FILTER (on_local) AS local_first,
    max(local_end_ms) FILTER (on_local) AS local_last,
    count(*) FILTER (on_gracc) AS gracc_jobs,
    sum(if(on_gracc, exact_seconds(gracc_wall_seconds), 0)) AS gracc_wall,
    sum(gracc_seconds) AS gracc_seconds,
    min(gracc_end_ms) FILTER (on_gracc) AS gracc_first,
    max(gracc_end_ms) FILTER (on_gracc) AS gracc_last
FROM books
GROUP BY day, cause;
