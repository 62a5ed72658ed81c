-- The books: each cause cut by day. A job is on its day's local side and a document on its day's
-- GRACC side, each exactly once, so local plus every cause is GRACC.
-- Reads: both_sides
CREATE VIEW books AS
WITH
    by_day AS (
        SELECT job_day AS day, role <> 'task' AS on_local, (gracc_day = job_day) IS TRUE AS on_gracc, *
        FROM both_sides
        WHERE has_job
        UNION ALL
        SELECT gracc_day, false, true, *
        FROM both_sides
        WHERE gracc_day IS NOT NULL AND (NOT has_job OR gracc_day IS DISTINCT FROM job_day)
    )
SELECT
    *,
    -- A job that is not for GRACC stays so on its own day, whatever another day holds of it.
    if(NOT on_gracc AND (is_foreign OR role <> 'job'), 'not_reported', pair_cause) AS cause,
    if(on_local, job_seconds, 0) AS local_seconds,
    if(on_gracc, document_seconds, 0) AS gracc_seconds,
    gracc_seconds - local_seconds AS difference,
    CASE
        -- Hours under the wrong name are lost hours.
        WHEN pair_cause IN ('other_probe', 'unexpected_in_gracc', 'site_differs', 'vo_differs')
            THEN greatest(abs(gracc_seconds), local_seconds)
        -- It held one core at least.
        WHEN pair_cause = 'no_cores' THEN greatest(job_seconds, core_seconds(gracc_wall_seconds, 1))
        WHEN credited_cores IS NOT NULL THEN abs(job_seconds - core_seconds(local_wall_seconds, credited_cores))
        WHEN pair_cause IN ('cores_differ', 'wall_differs') AND dated_by_rule THEN abs(document_seconds - job_seconds)
        ELSE abs(difference)
    END AS at_stake
FROM by_day
WHERE (on_local OR on_gracc) AND in_period(day);
