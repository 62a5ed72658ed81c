-- Reads `jobs`. Lists the rows whose run is also there from another file, under another key: at
-- another time, by `shift_seconds`, or else under the task's name.
WITH
    runs AS MATERIALIZED (
        SELECT
            day, file, file_id, file_offset, job_id, owner, wall_seconds,
            epoch(submit_time)::BIGINT AS submitted, epoch(end_time)::BIGINT AS ended,
            regexp_extract(gracc_id, '[^.]*$') AS own_number
        FROM jobs
        WHERE day BETWEEN $first_day - 2 AND $last_day + 2
    ),
    -- Zones differ by quarters of an hour.
    shifted AS (
        SELECT one.*, other.file AS other_file, other.file_id AS other_file_id, other.ended - one.ended AS shift_seconds
        FROM runs AS one
        JOIN runs AS other USING (job_id, owner, wall_seconds)
        WHERE abs(shift_seconds) BETWEEN 900 AND 14 * 3600 AND shift_seconds % 900 = 0
            AND coalesce(other.submitted - one.submitted IN (0, shift_seconds), true) AND one.file_id <> other.file_id
    ),
    -- So can the runs of a job that recurs, or requeues itself. It has more than two, or one that
    -- is submitted as the other ends.
    recurring AS (
        SELECT job_id FROM runs
        WHERE job_id IN (SELECT job_id FROM shifted)
        GROUP BY job_id
        HAVING count(*) > 2 OR max(submitted) = min(ended)
    )
FROM shifted ANTI JOIN recurring USING (job_id)
UNION ALL BY NAME
SELECT day, file, file_id, file_offset, 0 AS shift_seconds
FROM runs AS numbered
SEMI JOIN (FROM runs WHERE job_id <> own_number) AS named
    ON numbered.job_id = named.own_number AND numbered.ended = named.ended
    AND numbered.wall_seconds = named.wall_seconds AND numbered.owner = named.owner AND numbered.file_id <> named.file_id;
