-- The id of a job that a check found in GRACC alone.
SELECT gracc_id FROM findings WHERE job_id IN ($job, $job || '.0') AND gracc_id IS NOT NULL ORDER BY day DESC LIMIT 1;
