-- Each owner's expected jobs, and how many of them GRACC lacks.
SELECT owner, count(*) AS jobs, count(*) FILTER (cause IN ('missing_in_gracc', 'pending')) AS absent
FROM books
WHERE on_local AND cause NOT IN ('not_reported', 'outside_history')
GROUP BY owner
ORDER BY jobs DESC, owner;
