-- The days whose summaries matter: the period, and those on which GRACC dates its jobs.
SELECT least($first_day, min(day_of(end_ms))), greatest($last_day, max(day_of(end_ms)))
FROM documents
WHERE gracc_id IN (FROM unsettled) AND is_own;
