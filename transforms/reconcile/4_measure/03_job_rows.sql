-- The table `jobs` of the suites: the lake's columns and three more, of which only $columns are read.
-- Reads: jobs, local_rows
WITH
    -- Behind an entrypoint these are its ids, which the lake's rows do not have.
    shared_ids AS (
        SELECT day, gracc_id, count(*) AS sharers
        FROM local_rows
        WHERE day BETWEEN $since AND $until AND names_a_schedd(gracc_id)
        GROUP BY ALL
        HAVING sharers > 1
    ),
    sharing AS (
        SELECT DISTINCT day, job_id, submit_ms, sharers
        FROM local_rows JOIN shared_ids USING (day, gracc_id)
        WHERE day BETWEEN $since AND $until
    )
SELECT COLUMNS(lambda name: list_contains($columns, name))
FROM (
    SELECT
        jobs.*,
        if(role = 'job', wall_seconds - (epoch_ms(left_queue_time) - epoch_ms(submit_time)) / 1000, NULL) AS excess_wall_seconds,
        -- The minute keeps a very short job from seeming absurdly busy.
        if(wall_seconds >= 0, cpu_seconds / (wall_seconds + 60) / greatest(cores, 1), NULL) AS cpu_load,
        coalesce(sharers, 1) AS jobs_with_its_id
    FROM jobs
    LEFT JOIN sharing
        ON sharing.day = jobs.day AND sharing.job_id = jobs.job_id
        AND sharing.submit_ms IS NOT DISTINCT FROM epoch_ms(jobs.submit_time)
    WHERE jobs.day BETWEEN $since AND $until
)
-- An expectation that values rise, say, must see the same order whatever else is read.
ORDER BY day, end_time, job_id, file_id, file_offset;
