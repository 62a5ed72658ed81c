-- In place of both_sides.sql, for totals: each job with the document that it would have if GRACC were right.
-- Reads: local
CREATE VIEW both_sides AS
SELECT
    true AS has_job,
    role,
    is_foreign,
    day AS job_day,
    if(skip IS NULL, day_of(sent_end_ms), NULL) AS gracc_day,
    CASE WHEN skip IS NOT NULL THEN 'not_reported' WHEN gracc_day = day THEN 'matched' ELSE 'other_day' END AS pair_cause,
    true AS dated_by_rule,
    NULL::DOUBLE AS credited_cores,
    end_ms AS local_end_ms,
    NULL::BIGINT AS gracc_end_ms,
    wall AS local_wall_seconds,
    wall AS gracc_wall_seconds,
    core_seconds(wall, cores) AS document_seconds,
    if(role = 'job', document_seconds, 0) AS job_seconds
FROM local
WHERE role <> 'task';
