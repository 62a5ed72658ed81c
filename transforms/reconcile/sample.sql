-- A few jobs from all over the history that GRACC is sent, by which to find its probes.
CREATE TABLE sample AS
SELECT
    gracc_id, epoch_ms(start_time) AS sent_start_ms, epoch_ms(gracc_end_time) AS sent_end_ms,
    (routed OR vo IS NOT NULL) IS TRUE AS is_grid_job
FROM reported_jobs
WHERE list_contains($days, day) AND gracc_id IS NOT NULL AND NOT is_outside_users(owner)
QUALIFY row_number() OVER (
    PARTITION BY day ORDER BY gracc_skip IS NOT NULL, NOT is_grid_job, hash(gracc_id)
) <= $per_day;

SELECT DISTINCT gracc_id FROM sample;
