-- A cluster's jobs, each with what its entrypoint's probe should have sent.
-- Reads: links, forwarded, entrypoint_ads, jobs
CREATE TABLE bridge AS
SELECT
    *,
    -- A job that the cluster reran has a line for each run, and one ad. The last may not have started.
    row_number() OVER (
        PARTITION BY ad_row ORDER BY line_start IS NULL, line_end DESC NULLS LAST, file_offset DESC
    ) = 1 AS is_last_run,
    sum(line_wall) OVER (PARTITION BY ad_row) AS all_runs,
    suspension(line_start, line_end, line_wall) AS line_suspended,
    sum(line_suspended) OVER (PARTITION BY ad_row) AS all_suspended,
    clock_error(wall_seconds, all_runs, all_suspended) <= $clock_tolerance AS counts_all_runs
FROM links
JOIN forwarded ON forwarded.rowid = ad_row;

-- The entrypoint's jobs that ran on another of its clusters, or nowhere.
CREATE TABLE not_run_here AS
SELECT gracc_id FROM bridge WHERE is_last_run AND source <> $source
UNION ALL
-- A cluster may write no line for a job that is deleted while it waits.
SELECT gracc_id FROM forwarded WHERE start_ms IS NULL AND rowid NOT IN (SELECT ad_row FROM links)
UNION ALL
SELECT gracc_id FROM entrypoint_ads
WHERE day >= $first_day AND gracc_end_time::DATE BETWEEN $first_day AND $last_day
    AND if(grid_job_id IS NULL, routed AND queue = 'vanilla', NOT is_for_these_clusters);

CREATE VIEW records AS
SELECT
    line.day, line.job_id, line.role, line.status, line.failed_code, line.owner, line.host, line.routed, ad.vo,
    file_id, file_offset,
    if(is_last_run, ad.gracc_id, NULL) AS gracc_id,
    NULL::VARCHAR AS global_id,
    CASE
        WHEN is_last_run IS NOT true THEN line.gracc_skip
        -- Only the cluster knows whether it started.
        WHEN ad.gracc_skip = 'never started' AND line_start IS NOT NULL THEN NULL
        ELSE ad.gracc_skip
    END AS gracc_skip,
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
    if(counts_all_runs, all_suspended, line_suspended) AS suspended,
    true AS is_via,
    ad.status AS ad_status,
    if(counts_all_runs AND NOT is_last_run AND line_start IS NOT NULL, ad.gracc_id, NULL) AS later_run_id
FROM jobs AS line
LEFT JOIN bridge AS ad USING (source, file_id, file_offset);
