-- Rows from `-af` tables whose job is also in the lake with more of its times.
WITH rivals AS (
    SELECT
        day, gracc_id, submit_time, file_id, file_offset,
        list_contains($table_files, file_id) AS from_table,
        (NOT from_table, left_queue_time IS NOT NULL, end_time IS NOT NULL,
            submit_time IS NOT NULL, file_id, file_offset) AS merit
    FROM jobs
    WHERE gracc_id IN (SELECT gracc_id FROM jobs WHERE list_contains($table_files, file_id))
)
SELECT thin.day, thin.file_id, thin.file_offset
FROM rivals AS thin
SEMI JOIN rivals AS fuller
    ON fuller.gracc_id = thin.gracc_id
    AND fuller.merit > thin.merit
    AND coalesce(fuller.submit_time = thin.submit_time, true)
WHERE thin.from_table;
