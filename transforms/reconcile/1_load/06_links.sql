-- The entrypoint's ads and the cluster's lines that can bear on the period, however long they lived.
-- A line is a record of `cluster_jobs`, which has all the clusters behind the entrypoint.
-- Reads: reported_jobs, jobs, cluster_jobs
CREATE TABLE batch_systems AS
SELECT unnest(
    $batch_systems::STRUCT(scheduler VARCHAR, blahp_name VARCHAR, work_dir_attribute VARCHAR, id_prefix VARCHAR, id_separator VARCHAR)[],
    recursive := true
);

CREATE VIEW entrypoint_ads AS
SELECT *, list_bool_or([went_to(name, grid_job_id, routed, queue) FOR name IN blahp_names]) AS is_for_these_clusters
FROM reported_jobs, (SELECT list(blahp_name) AS blahp_names FROM batch_systems)
WHERE role = 'job';

CREATE VIEW ad_lives AS
SELECT *, epoch_ms(submit_time) - 3600000 AS born_ms, epoch_ms(left_queue_time) + 3600000 AS gone_ms
FROM entrypoint_ads
WHERE is_for_these_clusters;

CREATE TABLE reach AS
WITH earliest AS (
    SELECT least(epoch_ms($first_day), min(epoch_ms(coalesce(submit_time, start_time)))) AS ms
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
    spooled_dir(attributes[$work_dir_attribute]) AS work_dir,
    regexp_extract(
        grid_job_id,
        '(' || array_to_string($blahp_names::VARCHAR[], '|') || ')/[^/ ]*/(\d+)(?:@(\S+))?',
        ['blahp_name', 'number', 'cluster']
    ) AS named,
    nullif(named['number'], '') AS number
FROM ad_lives
WHERE born_ms <= (SELECT last_ms FROM reach) AND gone_ms >= (SELECT first_ms FROM reach);

-- A source job has one routed ad at a time, so a directory that two have at once is not one job's.
UPDATE forwarded SET work_dir = NULL
WHERE rowid IN (
    SELECT rowid FROM forwarded
    WHERE work_dir IS NOT NULL
    WINDOW in_turn AS (PARTITION BY work_dir ORDER BY submit_ms, gracc_id)
    QUALIFY lead(submit_ms) OVER in_turn < left_ms
        OR submit_ms < max(left_ms) OVER (in_turn ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
);

CREATE VIEW lines AS
SELECT
    source, file_id, file_offset, blahp_name, job_id, owner, cores, wall_seconds,
    epoch_ms(coalesce(submit_time, start_time, end_time)) AS submit_ms,
    epoch_ms(start_time) AS start_ms,
    epoch_ms(end_time) AS end_ms,
    spooled_dir(attributes[work_dir_attribute]) AS work_dir,
    split_part(gracc_id[length(id_prefix) + 1:], id_separator, 1) AS cluster
FROM cluster_jobs
JOIN batch_systems USING (scheduler)
WHERE role = 'job' AND submit_ms BETWEEN (SELECT first_ms FROM reach) AND (SELECT last_ms FROM reach);

-- Job numbers repeat, so a line belongs to its owner's ad in whose lifetime it was submitted.
CREATE TABLE links AS
SELECT
    ad.rowid AS ad_row, line.source, line.file_id, line.file_offset,
    line.start_ms AS line_start, line.end_ms AS line_end, line.wall_seconds AS line_wall
FROM lines AS line
JOIN forwarded AS ad
    ON ad.named['blahp_name'] = line.blahp_name AND ad.number = line.job_id AND line.submit_ms BETWEEN ad.born_ms AND ad.gone_ms
WHERE (line.owner <> ad.owner OR line.work_dir <> ad.work_dir) IS NOT true
    AND (ad.named['cluster'] <> '' AND line.cluster NOT IN ('', ad.named['cluster'])) IS NOT true
QUALIFY row_number() OVER (
    PARTITION BY line.file_id, line.file_offset ORDER BY abs(line.submit_ms - ad.submit_ms), ad.gracc_id
) = 1;

-- A hold takes the number away, and a release makes a new job. The directory outlives both.
INSERT INTO links
SELECT ad.rowid, line.source, line.file_id, line.file_offset, line.start_ms, line.end_ms, line.wall_seconds
FROM (FROM lines ANTI JOIN links USING (file_id, file_offset) WHERE work_dir IS NOT NULL) AS line
JOIN forwarded AS ad
    ON ad.work_dir = line.work_dir AND ad.owner = line.owner
    AND line.submit_ms BETWEEN ad.submit_ms - $clock_tolerance * 1000 AND ad.left_ms + $clock_tolerance * 1000
QUALIFY row_number() OVER (
    PARTITION BY line.file_id, line.file_offset
    ORDER BY greatest(ad.submit_ms - line.submit_ms, line.submit_ms - ad.left_ms, 0), ad.gracc_id
) = 1;
