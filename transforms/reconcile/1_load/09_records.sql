-- The source's jobs, each with what its probe should have sent: here, the job's own values.
-- Reads: jobs
CREATE VIEW records AS
SELECT
    day, job_id, role, status, failed_code, owner, host, routed, gracc_skip, vo, file_id, file_offset,
    compared_id(jobs.gracc_id) AS gracc_id,
    if(getvariable('rules').match_by_number, jobs.gracc_id, NULL) AS global_id,
    gracc_resource_type AS resource_type,
    epoch_ms(submit_time) AS submit_ms,
    epoch_ms(start_time) AS start_ms,
    epoch_ms(end_time) AS end_ms,
    epoch_ms(left_queue_time) AS left_ms,
    wall_seconds AS wall,
    cpu_seconds AS cpu,
    cores,
    start_ms AS sent_start_ms,
    epoch_ms(gracc_end_time) AS sent_end_ms,
    wall_seconds AS sent_wall,
    if(getvariable('rules').probe_sends_a_core AND (start_ms IS NULL OR cores = 0), 1, cores) AS sent_cores,
    if(getvariable('rules').probe_sends_gpus, coalesce(gpus, 0), NULL) AS sent_gpus,
    -- The probe sends the last run's CPU time, and the lake has the sum over all runs.
    if(runs > 1, NULL, cpu_seconds) AS sent_cpu,
    wall_seconds AS timed_wall,
    0::DOUBLE AS suspended,
    false AS is_via,
    NULL::VARCHAR AS ad_status,
    NULL::VARCHAR AS later_run_id
FROM jobs;

-- Without an entrypoint these two stay empty.
CREATE TABLE forwarded (gracc_id VARCHAR);

CREATE TABLE not_run_here (gracc_id VARCHAR);
