-- The ids under which another probe might report the period's jobs.
SELECT gracc_id, min(least(sent_end_ms, end_ms)) AS earliest, max(greatest(sent_end_ms, end_ms)) AS latest
FROM local
WHERE NOT is_foreign AND gracc_id IS NOT NULL
GROUP BY gracc_id
ORDER BY earliest;
