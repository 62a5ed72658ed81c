-- The jobs that a user may mean by a job number or a GlobalJobId, the latest first. Each comes with
-- its kin: other runs, namesakes and task lines, whose documents may have the same id.
WITH
    named AS (
        SELECT source, day, file, file_offset, gracc_id, job_id, role, start_time, end_time, wall_seconds
        FROM jobs
        WHERE $job IN (job_id, gracc_id) OR job_id || '.0' = $job OR gracc_id = 'condor.' || $job
            OR starts_with(job_id, $job || '.')
    ),
    latest AS MATERIALIZED (
        SELECT *, count(*) OVER () AS total
        FROM named
        WHERE (role <> 'task' OR NOT EXISTS (FROM named WHERE role <> 'task'))
            AND ($first_day::DATE IS NULL OR day BETWEEN $first_day::DATE AND $last_day::DATE)
        ORDER BY end_time DESC NULLS LAST, source, file_offset
        LIMIT $most
    )
SELECT
    source, day, file, file_offset, gracc_id, total,
    (
        SELECT list({
            'gracc_id': kin.gracc_id,
            'end_time': kin.end_time,
            'wall_seconds': kin.wall_seconds,
            'is_own_task': job.role <> 'task' AND kin.role = 'task'
                AND kin.end_time BETWEEN job.start_time AND job.end_time + INTERVAL 2 SECOND
        })
        FROM named AS kin
        WHERE kin.source = job.source AND kin.job_id = job.job_id AND kin.gracc_id LIKE 'SGE:%'
            AND (kin.file, kin.file_offset) <> (job.file, job.file_offset)
    ) AS kin
FROM latest AS job
ORDER BY end_time DESC NULLS LAST, source, file_offset;
