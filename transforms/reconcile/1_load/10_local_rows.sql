-- The period's jobs, numbered so that pairs can name them.
-- Reads: records
CREATE SEQUENCE local_row_numbers;

CREATE TABLE local_rows AS
SELECT nextval('local_row_numbers') AS local_row, *
FROM records
WHERE day BETWEEN $first_day AND $last_day OR day IS NULL AND $with_undated;
