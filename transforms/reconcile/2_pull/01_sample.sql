-- A few jobs from all over the history that GRACC is sent, by which to find its probes.
-- Reads: reported_jobs, sample_documents
CREATE TABLE sample AS
SELECT
    compared_id(gracc_id) AS gracc_id, epoch_ms(start_time) AS sent_start_ms, epoch_ms(gracc_end_time) AS sent_end_ms,
    (routed OR vo IS NOT NULL) IS TRUE AS is_grid_job
FROM reported_jobs
WHERE list_contains($days, day) AND reported_jobs.gracc_id IS NOT NULL AND NOT is_outside_users(owner)
QUALIFY row_number() OVER (
    PARTITION BY day ORDER BY gracc_skip IS NOT NULL, NOT is_grid_job, hash(reported_jobs.gracc_id)
) <= $per_day;

-- The earliest and the latest end that GRACC should give a job of the sample.
CREATE VIEW sample_ends AS
SELECT coalesce(min(sent_end_ms), 0), coalesce(max(sent_end_ms), 0) FROM sample;

-- The probes that report the sample, the one that reports most of it first.
CREATE VIEW sample_probes AS
SELECT probe
FROM sample_documents AS d
SEMI JOIN sample AS j
    ON j.gracc_id = d.gracc_id AND (is_unique(j.gracc_id) OR sent_end_ms = end_ms OR sent_start_ms = start_ms)
WHERE probe IS NOT NULL
GROUP BY probe
ORDER BY count(DISTINCT gracc_id) DESC, probe;

SELECT DISTINCT gracc_id FROM sample;
