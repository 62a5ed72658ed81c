-- The records that could not be read, on each day that they may be of.
-- Reads: unreadable
SELECT day::DATE AS day, sum(records)::BIGINT AS records, coalesce(sum(core_hours), 0) AS core_hours
FROM (
    SELECT unnest(generate_series(greatest(first_day, $first_day), least(last_day, $last_day), INTERVAL 1 DAY)) AS day, *
    FROM unreadable
)
GROUP BY ALL;
