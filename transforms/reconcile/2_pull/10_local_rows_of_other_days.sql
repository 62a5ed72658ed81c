-- The unsettled ids' jobs on days outside the period.
-- Reads: records, unsettled, local_rows
INSERT INTO local_rows
SELECT nextval('local_row_numbers'), *
FROM records
WHERE (day NOT BETWEEN $first_day AND $last_day OR day IS NULL AND NOT $with_undated)
    AND gracc_id IN (FROM unsettled);

-- An ingest that is running, or was killed, may not yet have dropped a job's copy on another day.
DELETE FROM local_rows AS copy
WHERE NOT is_via AND gracc_id IN (FROM unsettled WHERE names_a_schedd(gracc_id)) AND EXISTS (
    FROM local_rows AS later
    WHERE later.gracc_id = copy.gracc_id AND later.submit_ms = copy.submit_ms AND later.day > copy.day
);
