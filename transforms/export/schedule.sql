-- The jobs that took a worker slot, as simulators want them: one run each, in seconds.
SELECT
    job_id, source, owner, owner_group, command, queue, cores, cpu_seconds, requested_seconds,
    requested_memory_mb, used_memory_mb, status,
    epoch_ms(submit_time) / 1000 AS submit,
    epoch_ms(start_time) / 1000 AS start,
    wall_seconds AS run
FROM chosen
WHERE role = 'job' AND cores > 0 AND wall_seconds >= 0 AND start_time >= submit_time
    AND (allocated_core_hours > 0 OR wall_seconds = 0)
ORDER BY submit, start, source, length(job_id), job_id;
