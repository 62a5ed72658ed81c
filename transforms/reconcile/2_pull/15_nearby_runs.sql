-- Behind a hosted entrypoint: adds the jobs of other days that ended in `$spans`, and every run of
-- those and of the period's. They are rivals for the same documents.
-- Reads: local_rows, records, local
DELETE FROM local_rows WHERE NOT in_period(day);

INSERT INTO local_rows
SELECT nextval('local_row_numbers'), *
FROM records
WHERE day BETWEEN $since - $farthest_days AND $until + $farthest_days AND day NOT BETWEEN $first_day AND $last_day
    AND role = 'job' AND job_id IN (
        SELECT job_id FROM records
        SEMI JOIN (SELECT unnest($spans::BIGINT[][]) AS span) ON end_ms >= span[1] AND end_ms < span[2]
        WHERE day BETWEEN $since AND $until AND NOT is_outside_users(owner)
    );

-- An entrypoint reports all the runs of a job together. `life` names that job by its last run that started.
CREATE OR REPLACE TABLE runs AS
WITH
    marked AS (
        SELECT
            local_row, day, job_id, owner, status, start_ms, end_ms, left_ms, wall, cores, file_offset,
            coalesce(submit_ms, start_ms) <= lag(end_ms) OVER in_turn + $clock_tolerance * 1000
                AND coalesce(start_ms, end_ms) >= lag(end_ms) OVER in_turn - 1000 AS is_rerun
        FROM local
        WHERE role = 'job' AND NOT is_foreign AND end_ms IS NOT NULL
        WINDOW in_turn AS (PARTITION BY job_id, owner ORDER BY end_ms, start_ms, file_offset)
    ),
    counted AS (
        SELECT
            *,
            count(*) FILTER (is_rerun IS NOT true) OVER (
                PARTITION BY job_id, owner ORDER BY end_ms, start_ms, file_offset ROWS UNBOUNDED PRECEDING
            ) AS nth_job
        FROM marked
    )
SELECT
    * EXCLUDE (job_id, nth_job, is_rerun, file_offset),
    first(local_row) OVER (PARTITION BY job_id, owner, nth_job ORDER BY start_ms IS NULL, end_ms DESC, file_offset DESC) AS life
FROM counted;

-- When the jobs ended that ran in the period and again after it.
SELECT DISTINCT end_ms FROM runs WHERE local_row = life AND day > $last_day AND life IN (SELECT life FROM runs WHERE in_period(day));
