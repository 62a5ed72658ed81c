-- A Grid Engine cluster's jobs, each with what its entrypoint's probe should have sent.
CREATE TABLE bridge AS
SELECT
    *,
    -- A job that Grid Engine reran has a line for each run, and one ad.
    row_number() OVER (PARTITION BY ad_row ORDER BY line_end DESC NULLS LAST, file_offset DESC) = 1 AS is_last_run,
    sum(line_wall) OVER (PARTITION BY ad_row) AS all_runs,
    abs(all_runs - wall_seconds) <= $clock_tolerance AS counts_all_runs
FROM links
JOIN forwarded ON forwarded.rowid = ad_row;

CREATE VIEW records AS
SELECT
    line.day, line.job_id, line.role, line.owner, line.host, line.routed, ad.vo, file_id, file_offset,
    if(is_last_run, ad.gracc_id, NULL) AS gracc_id,
    if(is_last_run, ad.gracc_skip, line.gracc_skip) AS gracc_skip,
    line.gracc_resource_type AS resource_type,
    epoch_ms(line.submit_time) AS submit_ms,
    epoch_ms(line.start_time) AS start_ms,
    epoch_ms(line.end_time) AS end_ms,
    greatest(epoch_ms(line.left_queue_time), ad.left_ms) AS left_ms,
    line.wall_seconds AS wall,
    line.cpu_seconds AS cpu,
    line.cores,
    ad.start_ms AS sent_start_ms,
    ad.end_ms AS sent_end_ms,
    ad.wall_seconds AS sent_wall,
    ad.cores AS sent_cores,
    coalesce(ad.gpus, 0) AS sent_gpus,
    NULL::DOUBLE AS sent_cpu,
    if(counts_all_runs, all_runs, line.wall_seconds) AS timed_wall,
    true AS is_via,
    (counts_all_runs AND NOT is_last_run) IS TRUE AS is_in_later_run
FROM jobs AS line
LEFT JOIN bridge AS ad USING (file_id, file_offset);
