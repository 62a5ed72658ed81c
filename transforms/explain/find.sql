-- The jobs that a user may mean by a job number or a GlobalJobId, the latest first.
WITH
    named AS (
        SELECT source, day, file, file_id, file_offset, gracc_id, job_id, role, start_time, end_time
        FROM jobs
        WHERE $job IN (job_id, gracc_id) OR job_id || '.0' = $job OR gracc_id = $gracc_id
            -- A cluster's or an array's jobs, or the parts of one.
            OR starts_with(job_id, $job) AND job_id[length($job) + 1] IN ('.', '_', '+')
            OR starts_with(gracc_id, $id_begins) AND ends_with(gracc_id, $id_ends)
    )
SELECT
    source, day, file, file_id, file_offset, gracc_id, job_id, count(*) OVER () AS total,
    -- A parallel job's task lines can end on any day of its run.
    if(job_id IN (SELECT job_id FROM named WHERE role = 'task'), least(start_time::DATE, day), day) AS first_day
FROM named
WHERE (role <> 'task' OR NOT EXISTS (FROM named WHERE role <> 'task'))
    AND ($first_day::DATE IS NULL OR day BETWEEN $first_day::DATE AND $last_day::DATE)
ORDER BY end_time DESC NULLS LAST, source, file_offset
LIMIT $most;
