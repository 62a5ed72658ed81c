-- Rows under a default name that a configured source holds too, having read another copy.
SELECT day, file_id, file_offset
FROM jobs
SEMI JOIN named
    ON named.gracc_id = jobs.gracc_id
    AND (named.submit_time, named.end_time) IS NOT DISTINCT FROM (jobs.submit_time, jobs.end_time);
