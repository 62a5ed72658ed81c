-- The probes that report the sample, the one that reports most of it first.
SELECT probe
FROM sample_documents AS d
SEMI JOIN sample AS j
    ON j.gracc_id = d.gracc_id AND (is_unique(j.gracc_id) OR sent_end_ms = end_ms OR sent_start_ms = start_ms)
WHERE probe IS NOT NULL
GROUP BY probe
ORDER BY count(DISTINCT gracc_id) DESC, probe;
