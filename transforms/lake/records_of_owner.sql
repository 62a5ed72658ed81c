-- What one person has in each source. A finding can be of a job that only GRACC has.
SELECT source, count(*) FILTER (is_job) AS records, coalesce(sum(core_hours), 0) AS core_hours
FROM (
    SELECT source, true AS is_job, core_hours FROM jobs WHERE owner = $owner
    UNION ALL
    SELECT source, false, NULL FROM findings WHERE owner = $owner
)
GROUP BY source
ORDER BY source;
