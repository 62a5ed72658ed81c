-- The probes that report this source's jobs, with the one that reports most first.
WITH own AS (
    SELECT gracc_id, sent_start_ms, sent_end_ms FROM local_rows WHERE $among = 'period'
    UNION ALL
    FROM sample
)
SELECT probe
FROM pulled
SEMI JOIN own
    ON own.gracc_id = pulled.gracc_id
    AND (is_unique(own.gracc_id) OR sent_end_ms = end_ms OR sent_start_ms = start_ms)
WHERE probe IS NOT NULL AND probe NOT IN (SELECT probe FROM probes)
GROUP BY probe
ORDER BY count(*) DESC, probe;
