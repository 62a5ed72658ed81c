-- Signs that a day's own records cannot be trusted: one row per day and sign.
-- Reads: local_rows, unreadable
SELECT day, sign, records
FROM (
    SELECT
        day,
        count(*) FILTER (end_ms < start_ms) AS ends_before_start,
        -- With some room for the clocks of two machines.
        count(*) FILTER (role = 'job' AND wall > (left_ms - submit_ms) / 1000 + 10) AS longer_than_life,
        count(*) FILTER (wall < 0 OR cpu < 0) AS negative_durations,
        -- A year of wall time, or a thousand times the CPU that its cores could give.
        count(*) FILTER (wall > 366 * 86400 OR cpu > 1000 * (wall + 60) * greatest(cores, 1)) AS absurd_durations,
        count(*) FILTER (
            gracc_skip IS NULL AND (wall IS NULL OR wall > 0 AND cores IS NULL)
        ) AS unknown_core_hours,
        count(gracc_id) FILTER (names_a_schedd(gracc_id))
            - count(DISTINCT gracc_id) FILTER (names_a_schedd(gracc_id)) AS reused_ids
    FROM local_rows
    WHERE day BETWEEN $first_day AND $last_day
    GROUP BY day
)
UNPIVOT (records FOR sign IN (COLUMNS(* EXCLUDE day)))
UNION ALL
SELECT day, sign, amount
FROM (
    SELECT day::DATE AS day, sum(records)::DOUBLE AS rejected_records, sum(core_hours) AS rejected_core_hours
    FROM (
        SELECT unnest(generate_series(greatest(first_day, $first_day), least(last_day, $last_day), INTERVAL 1 DAY)) AS day, *
        FROM unreadable
    )
    GROUP BY ALL
)
UNPIVOT (amount FOR sign IN (rejected_records, rejected_core_hours));
