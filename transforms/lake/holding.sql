-- What a source holds, up to a day or in all.
SELECT count(*), coalesce(sum(core_hours), 0), min(day), max(day) FROM jobs
WHERE $last_day::DATE IS NULL OR day <= $last_day;
