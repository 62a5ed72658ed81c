-- For totals, the rule of causes.sql: several owners whom GRACC does not know look like local users.
-- In a hosted pool one is enough, if no ad of theirs names a VO.
-- Reads: local, credited_owners
SELECT day
FROM (
    SELECT day, owner, count(*) AS jobs, count(vo) = 0 AS has_no_vo FROM local
    WHERE skip IS NULL AND role = 'job' AND day BETWEEN $first_day AND $last_day
    GROUP BY day, owner
)
LEFT JOIN (SELECT *, true AS is_known FROM credited_owners) USING (day, owner)
WHERE day IN (SELECT day FROM credited_owners)
GROUP BY day
HAVING if(
    $is_hosted_pool,
    bool_or(is_known IS NULL AND has_no_vo),
    count(*) FILTER (is_known IS NULL) > 1 AND sum(jobs) FILTER (is_known IS NULL) > 0.1 * sum(jobs)
);
