-- Of the probes just found, those that mostly report someone else's jobs.
SELECT probe
FROM pulled
WHERE list_contains($probes, probe) AND end_ms BETWEEN $first_record AND $last_record
GROUP BY probe
HAVING avg(
    (gracc_id IN (SELECT gracc_id FROM local_rows UNION ALL SELECT gracc_id FROM sample) IS TRUE)::INTEGER
) < 0.5;
