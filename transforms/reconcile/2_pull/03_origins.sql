-- The source's schedds or hosts. One that is known only from a day's jobs counts only on that day.
-- Reads: local_rows, sample
CREATE TABLE origins AS
SELECT DISTINCT * FROM (
    SELECT origin_of(gracc_id) AS origin, day FROM local_rows WHERE day BETWEEN $first_day AND $last_day
    UNION ALL
    SELECT origin_of(gracc_id), NULL FROM sample
    UNION ALL
    SELECT origin_named(unnest($schedds::VARCHAR[])), NULL
)
-- An id that is matched by its number alone names none.
WHERE origin IS NOT NULL AND NOT getvariable('rules').match_by_number;

SELECT DISTINCT origin FROM origins ORDER BY origin;
