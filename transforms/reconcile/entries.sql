-- The books: each cause cut by day. A job is on its day's local side and a document on its day's
-- GRACC side, each exactly once, so local plus every cause is GRACC.
CREATE VIEW entries AS
WITH
    both_sides AS (
        SELECT
            c.*,
            j.day AS job_day,
            coalesce(j.job_id, job_id_in(d.gracc_id)) AS job_id,
            coalesce(j.gracc_id, d.gracc_id) AS gracc_id,
            coalesce(j.owner, d.owner) AS owner,
            j.host, j.role, j.skip, j.is_foreign,
            j.end_ms AS local_end_ms, j.cores AS local_cores, j.wall AS local_wall_seconds,
            j.sent_end_ms, j.sent_gpus, j.sent_cpu, j.vo AS local_vo, j.resource_type AS local_resource_type,
            d.end_ms AS gracc_end_ms, d.cores AS gracc_cores, d.wall AS gracc_wall_seconds,
            d.gpus AS gracc_gpus, d.cpu AS gracc_cpu, d.resource_type AS gracc_resource_type,
            d.probe, d.site, d.vo, d.index_name, d.document_id,
            if(j.role = 'job', core_seconds(j.wall, j.cores), 0) AS job_seconds,
            core_seconds(d.wall, d.cores) AS document_seconds
        FROM causes AS c
        LEFT JOIN local AS j USING (local_row)
        LEFT JOIN documents AS d ON d.rowid = document_row
    ),
    by_day AS (
        SELECT job_day AS day, role <> 'task' AS on_local, (gracc_day = job_day) IS TRUE AS on_gracc, *
        FROM both_sides
        WHERE has_job
        UNION ALL
        SELECT gracc_day, false, true, *
        FROM both_sides
        WHERE document_row IS NOT NULL AND (NOT has_job OR gracc_day IS DISTINCT FROM job_day)
    )
SELECT
    * EXCLUDE (cause),
    -- A job that is not for GRACC stays so on its own day, whatever another day holds of it.
    if(NOT on_gracc AND (is_foreign OR role <> 'job'), 'not_reported', cause) AS cause,
    if(on_local, job_seconds, 0) AS local_seconds,
    if(on_gracc, document_seconds, 0) AS gracc_seconds,
    gracc_seconds - local_seconds AS difference,
    CASE
        -- Hours under the wrong name are lost hours.
        WHEN cause IN ('other_probe', 'unexpected_in_gracc', 'site_differs', 'vo_differs')
            THEN greatest(abs(gracc_seconds), local_seconds)
        -- It held one core at least.
        WHEN cause = 'no_cores' THEN greatest(job_seconds, core_seconds(gracc_wall_seconds, 1))
        WHEN cause IN ('cores_differ', 'wall_differs') AND dated_by_rule THEN abs(document_seconds - job_seconds)
        ELSE abs(difference)
    END AS at_stake
FROM by_day
WHERE on_local OR on_gracc;

CREATE TABLE books AS FROM entries WHERE day BETWEEN $first_day AND $last_day;
