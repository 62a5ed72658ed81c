-- A Grid Engine cluster's jobs, each with what its entrypoint's probe should have sent.
-- Only lines within 35 days of the period, and ads within 40, are joined.
CREATE TABLE forwarded AS
SELECT *, regexp_extract(grid_job_id, 'sge/[^/ ]*/(\d+)', 1) AS number
FROM (
    SELECT
        gracc_id, gracc_skip, grid_job_id, submit_time, start_time, gracc_end_time, left_queue_time,
        wall_seconds, cores, gpus
    FROM entrypoint
    WHERE role = 'job' AND day BETWEEN $first_day - 40 AND $last_day + 40
)
WHERE number <> '';

-- Job numbers wrap around, so a line belongs to the ad in whose lifetime it was submitted.
CREATE TABLE bridge AS
SELECT
    *,
    -- A job that Grid Engine reran has a line for each run, and one ad.
    row_number() OVER (PARTITION BY gracc_id ORDER BY line_end DESC NULLS LAST, file_offset DESC) = 1 AS is_last_run,
    sum(line_wall) OVER (PARTITION BY gracc_id) AS all_runs,
    abs(all_runs - wall_seconds) <= $clock_tolerance AS counts_all_runs
FROM (
    SELECT ad.*, line.file_id, line.file_offset, line.end_time AS line_end, line.wall_seconds AS line_wall
    FROM jobs AS line
    JOIN forwarded AS ad ON ad.number = line.job_id
    WHERE line.role = 'job'
        AND line.day BETWEEN $first_day - 35 AND $last_day + 35
        AND line.submit_time BETWEEN ad.submit_time - INTERVAL 1 HOUR AND ad.left_queue_time + INTERVAL 1 HOUR
    QUALIFY row_number() OVER (
        PARTITION BY line.file_id, line.file_offset
        ORDER BY abs(epoch(line.submit_time - ad.submit_time)), ad.gracc_id
    ) = 1
);

CREATE VIEW records AS
SELECT
    line.day, line.job_id, line.role, line.owner, line.host, line.routed, line.file, file_offset,
    if(is_last_run, ad.gracc_id, NULL) AS gracc_id,
    if(is_last_run, ad.gracc_skip, line.gracc_skip) AS gracc_skip,
    line.gracc_resource_type AS resource_type,
    epoch_ms(line.start_time) AS start_ms,
    epoch_ms(line.end_time) AS end_ms,
    epoch_ms(greatest(line.left_queue_time, ad.left_queue_time)) AS left_ms,
    line.wall_seconds AS wall,
    line.cpu_seconds AS cpu,
    line.cores,
    epoch_ms(ad.start_time) AS sent_start_ms,
    epoch_ms(ad.gracc_end_time) AS sent_end_ms,
    ad.wall_seconds AS sent_wall,
    ad.cores AS sent_cores,
    coalesce(ad.gpus, 0) AS sent_gpus,
    if(counts_all_runs, all_runs, line.wall_seconds) AS timed_wall,
    true AS is_via,
    (counts_all_runs AND NOT is_last_run) IS TRUE AS is_in_later_run
FROM jobs AS line
LEFT JOIN bridge AS ad USING (file_id, file_offset);
