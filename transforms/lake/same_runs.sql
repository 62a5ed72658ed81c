-- Reads `jobs`. Lists the rows whose run is also there from another file, under another key.
WITH
    runs AS MATERIALIZED (
        SELECT
            day, file, file_id, file_offset, job_id, owner, wall_seconds, status,
            epoch(end_time)::BIGINT AS ended, regexp_extract(gracc_id, '[^.]*$') AS own_number
        FROM jobs
        WHERE day BETWEEN $first_day - 1 AND $last_day + 1
    ),
    -- Zones differ by quarters of an hour. So can the runs of a job that requeues itself.
    shifted AS (
        SELECT earlier.*, later.file AS other_file, later.file_id AS other_file_id, later.ended - earlier.ended AS shift_seconds
        FROM runs AS earlier
        JOIN runs AS later USING (job_id, owner, wall_seconds, status)
        WHERE shift_seconds BETWEEN 900 AND 14 * 3600 AND shift_seconds % 900 = 0
            AND earlier.file_id <> later.file_id AND status <> 'requeued'
    )
SELECT
    day, file, file_id, file_offset, other_file, other_file_id, shift_seconds,
    -- A job that lies wholly in the hour that the clocks repeat is read as in its first pass.
    NOT (
        shift_seconds <= 3600 AND max(ended) OVER two_files - min(ended) OVER two_files < 3600
        AND max(wall_seconds) OVER two_files < 3600
    ) AS is_in_another_zone
FROM shifted
WINDOW two_files AS (PARTITION BY file_id, other_file_id)
UNION ALL BY NAME
SELECT day, file, file_id, file_offset, false AS is_in_another_zone
FROM runs AS numbered
SEMI JOIN (FROM runs WHERE job_id <> own_number) AS named
    ON numbered.job_id = named.own_number AND numbered.ended = named.ended
    AND numbered.wall_seconds = named.wall_seconds AND numbered.owner = named.owner AND numbered.file_id <> named.file_id;
