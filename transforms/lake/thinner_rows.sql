-- Rows of incomplete ads whose job is also in the lake in a fuller form, under another key or day.
WITH rivals AS (
    SELECT
        day, gracc_id, file_id, file_offset,
        -- A time that was cut off in the middle reads as one in the 1970s.
        if(submit_time >= '2000-01-01', submit_time, NULL) AS submitted,
        (list_count([submitted, start_time, end_time]) + list_count([owner, queue, command, status])
            + list_count([wall_seconds, cpu_seconds, cores, runs]),
            NOT list_contains($thin_files, file_id), submit_time, end_time, file_id, file_offset) AS merit
    FROM jobs
    WHERE gracc_id IN (SELECT gracc_id FROM jobs WHERE list_contains($thin_files, file_id))
)
SELECT thin.day, thin.file_id, thin.file_offset
FROM rivals AS thin
SEMI JOIN rivals AS fuller
    ON fuller.gracc_id = thin.gracc_id
    AND fuller.merit > thin.merit
    AND (
        coalesce(fuller.submitted = thin.submitted, true)
        OR (fuller.file_id, fuller.file_offset) = (thin.file_id, thin.file_offset)
    )
WHERE list_contains($thin_files, thin.file_id);
