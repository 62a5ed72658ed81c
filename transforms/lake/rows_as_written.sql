-- Each input's rows in the order in which they were written. `files` has the known files' checkpoints.
-- Per-job files are one input, 0, and so are a running server's answers, -1; those go by time.
SELECT
    CASE
        WHEN regexp_matches(file, '^\w+:') THEN -1
        WHEN files.id IS NULL AND file_id > 0 THEN 0
        ELSE file_id
    END AS input,
    regexp_matches(file, '(^|/)(' || $log_names || ')[^/a-z]*(\.[a-z]{2,3}2?)?$')
        OR NOT list_contains($with_extracts, scheduler) AS is_log,
    gracc_id,
    status,
    left_queue_time,
    file_offset,
    scheduler,
    submit_time,
    start_time,
    end_time
FROM jobs
LEFT JOIN files ON files.id = file_id - file_id % $parts
WHERE files.id IS NULL OR file_offset < files.checkpoint
ORDER BY input, if(input IN (0, -1), epoch_ms(left_queue_time), file_offset);
