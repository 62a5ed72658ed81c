-- The unsettled ids' jobs on days outside the period.
INSERT INTO local_rows
FROM records
WHERE (day NOT BETWEEN $first_day AND $last_day OR day IS NULL) AND gracc_id IN (FROM unsettled);
