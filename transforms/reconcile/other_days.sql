-- The unsettled ids' jobs on days outside the period.
INSERT INTO local_rows
SELECT nextval('local_row_numbers'), * EXCLUDE (file, file_offset)
FROM records
WHERE (day NOT BETWEEN $first_day AND $last_day OR day IS NULL) AND gracc_id IN (FROM unsettled);
