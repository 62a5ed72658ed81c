-- The figures of the credit suite: one row per day and sign.
-- Reads: credit_findings, books
SELECT day, cause, count(*) FROM credit_findings GROUP BY ALL
UNION ALL
SELECT day, 'other_resource_types', count(*)
FROM books
WHERE on_gracc AND local_resource_type <> gracc_resource_type
GROUP BY day;
