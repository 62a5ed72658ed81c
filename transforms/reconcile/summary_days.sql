-- Whose summaries matter, and from and to which day: the period, and wherever GRACC has its jobs.
SELECT
    list_distinct(list(DISTINCT probe) || (SELECT coalesce(list(DISTINCT probe), []) FROM day_probes)),
    least($first_day, min(day_of(end_ms))),
    greatest($last_day, max(day_of(end_ms)))
FROM documents
WHERE is_own;
