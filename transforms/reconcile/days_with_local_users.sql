-- For totals, the rule of causes.sql: several owners whom GRACC does not know look like local users.
SELECT day
FROM (SELECT day, owner, count(*) AS jobs FROM local WHERE skip IS NULL AND role = 'job' AND day BETWEEN $first_day AND $last_day GROUP BY ALL)
LEFT JOIN (SELECT *, true AS is_known FROM credited_owners) USING (day, owner)
WHERE day IN (SELECT day FROM credited_owners)
GROUP BY day
HAVING count(*) FILTER (is_known IS NULL) > 1 AND sum(jobs) FILTER (is_known IS NULL) > 0.1 * sum(jobs);
