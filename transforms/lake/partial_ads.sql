-- Reads `jobs`. Lists the rows of partial ads whose job is also there in a fuller form, under
-- another key or on another day. $partial_files has the ids of the files that hold partial ads.
WITH copies AS (
    SELECT
        day, gracc_id, file_id, file_offset,
        -- A time that was cut off in the middle reads as one in the 1970s.
        if(submit_time >= '2000-01-01', submit_time, NULL) AS submitted,
        -- The copy with the most values wins, then one from a file of whole ads, then the latest.
        (list_count([submitted, start_time, end_time]) + list_count([owner, queue, command, status])
            + list_count([wall_seconds, cpu_seconds, cores, runs]),
            NOT list_contains($partial_files, file_id), submit_time, end_time, file_id, file_offset) AS merit
    FROM jobs
    WHERE gracc_id IN (SELECT gracc_id FROM jobs WHERE list_contains($partial_files, file_id))
)
SELECT lesser.day, lesser.file_id, lesser.file_offset
FROM copies AS lesser
SEMI JOIN copies AS fuller
    ON fuller.gracc_id = lesser.gracc_id
    AND fuller.merit > lesser.merit
    AND (
        coalesce(fuller.submitted = lesser.submitted, true)
        OR (fuller.file_id, fuller.file_offset) = (lesser.file_id, lesser.file_offset)
    )
WHERE list_contains($partial_files, lesser.file_id);
