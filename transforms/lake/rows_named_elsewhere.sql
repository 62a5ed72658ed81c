-- Reads `jobs`, of a source with a default name, and `named`, of a configured source. Lists the
-- rows of `jobs` that `named` has too, because it was read from another copy of their file.
SELECT day, file_id, file_offset
FROM jobs
SEMI JOIN named
    ON named.gracc_id = jobs.gracc_id
    AND (named.submit_time, named.end_time) IS NOT DISTINCT FROM (jobs.submit_time, jobs.end_time)
UNION
-- Where one form of dump lacks the cluster's name, or the submission.
SELECT day, file_id, file_offset
FROM jobs
SEMI JOIN named USING (job_id, owner, end_time, wall_seconds)
WHERE $has_several_forms;
