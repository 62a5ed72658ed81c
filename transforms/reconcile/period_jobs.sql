-- The period's jobs, numbered so that pairs can name them.
CREATE SEQUENCE local_row_numbers;

CREATE TABLE local_rows AS
SELECT nextval('local_row_numbers') AS local_row, * EXCLUDE (file, file_offset)
FROM records
WHERE day BETWEEN $first_day AND $last_day;
