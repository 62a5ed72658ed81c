-- A parallel job's task lines add their CPU to the run of that job in which they ended.
-- These are tables: as parts of a report's own query, they make a large median spill to disk.
CREATE TABLE IF NOT EXISTS tasks AS
SELECT source, job_id, end_time, cpu_seconds FROM records_since
WHERE role = 'task' AND (getvariable('last_day') IS NULL OR day <= getvariable('last_day') + 1);

CREATE TABLE IF NOT EXISTS task_cpu AS
WITH masters AS (
    SELECT source, job_id, end_time, file_id, file_offset FROM records_since
    WHERE role = 'job' AND job_id IN (SELECT job_id FROM tasks)
)
SELECT master.file_id, master.file_offset, sum(task.cpu_seconds) AS seconds
FROM tasks AS task
ASOF JOIN masters AS master
    ON master.source = task.source AND master.job_id = task.job_id
    AND task.end_time - INTERVAL 2 SECOND <= master.end_time
GROUP BY ALL;

CREATE VIEW IF NOT EXISTS whole_jobs AS
SELECT period_jobs.* REPLACE (cpu_seconds + coalesce(task_cpu.seconds, 0) AS cpu_seconds)
FROM period_jobs
LEFT JOIN task_cpu USING (file_id, file_offset);
