-- The days of the jobs that a user may mean by a job number or a GlobalJobId, the latest first.
SELECT source, day, file, file_offset, gracc_id
FROM jobs
WHERE $job IN (job_id, gracc_id) OR job_id = $job || '.0' OR job_id || '.0' = $job OR gracc_id = 'condor.' || $job
    OR scheduler = 'gridengine' AND starts_with(job_id, $job || '.')
ORDER BY end_time DESC NULLS LAST, source, file_offset;
