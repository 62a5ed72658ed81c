-- The entrypoint's ads and the cluster's lines that can bear on the period, however long they lived.
-- `forwarded_ads` is the entrypoint's jobs that went to Grid Engine, and `cluster_jobs` those of all
-- the clusters behind it.
CREATE VIEW ad_lives AS
SELECT *, epoch_ms(submit_time) - 3600000 AS born_ms, epoch_ms(left_queue_time) + 3600000 AS gone_ms
FROM forwarded_ads;

CREATE TABLE reach AS
WITH earliest AS (
    SELECT least(epoch_ms($first_day), min(epoch_ms(submit_time))) AS ms
    FROM jobs
    WHERE day BETWEEN $first_day AND $last_day
)
SELECT min(born_ms) AS first_ms, max(gone_ms) AS last_ms
FROM ad_lives
WHERE born_ms < epoch_ms($last_day + 1) AND gone_ms >= (SELECT ms FROM earliest);

CREATE TABLE forwarded AS
SELECT
    gracc_id, gracc_skip, status, owner, vo, wall_seconds, cores, gpus, born_ms, gone_ms,
    epoch_ms(submit_time) AS submit_ms,
    epoch_ms(start_time) AS start_ms,
    epoch_ms(gracc_end_time) AS end_ms,
    epoch_ms(left_queue_time) AS left_ms,
    nullif(regexp_extract(grid_job_id, 'sge/[^/ ]*/(\d+)', 1), '') AS number
FROM ad_lives
WHERE born_ms <= (SELECT last_ms FROM reach) AND gone_ms >= (SELECT first_ms FROM reach);

CREATE VIEW lines AS
SELECT
    source, file_id, file_offset, job_id, owner, cores, wall_seconds,
    epoch_ms(submit_time) AS submit_ms, epoch_ms(start_time) AS start_ms, epoch_ms(end_time) AS end_ms
FROM cluster_jobs
WHERE role = 'job' AND submit_ms BETWEEN (SELECT first_ms FROM reach) AND (SELECT last_ms FROM reach);

-- Job numbers wrap around, so a line belongs to the ad in whose lifetime it was submitted.
CREATE TABLE links AS
SELECT
    ad.rowid AS ad_row, line.source, line.file_id, line.file_offset,
    line.start_ms AS line_start, line.end_ms AS line_end, line.wall_seconds AS line_wall
FROM lines AS line
JOIN forwarded AS ad ON ad.number = line.job_id AND line.submit_ms BETWEEN ad.born_ms AND ad.gone_ms
QUALIFY row_number() OVER (
    PARTITION BY line.file_id, line.file_offset ORDER BY abs(line.submit_ms - ad.submit_ms), ad.gracc_id
) = 1;
