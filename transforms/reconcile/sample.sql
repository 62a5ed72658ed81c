-- A few jobs from all over the source's history, by which to find its probes.
CREATE TABLE sample AS
SELECT gracc_id, sent_start_ms, sent_end_ms
FROM records
WHERE list_contains($days, day) AND gracc_id IS NOT NULL AND NOT is_outside_users(owner)
QUALIFY row_number() OVER (PARTITION BY day ORDER BY gracc_skip IS NOT NULL, hash(gracc_id)) <= $per_day;

SELECT DISTINCT gracc_id FROM sample;
