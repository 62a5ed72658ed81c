-- about: CPU time per slot in each ISO week
-- needs: whole_jobs
-- chart: columns | jobs | jobs | Jobs per week
-- chart: columns | mean_hours median_hours | hours | CPU hours per slot
WITH weeks AS (
    SELECT
        (local_day - DATE '1969-12-29') // 7 AS number,
        count(*) AS jobs,
        avg(cpu_seconds / cores) / 3600 AS mean_hours,
        median(cpu_seconds / cores) / 3600 AS median_hours
    FROM whole_jobs
    WHERE cores > 0
    GROUP BY number
)
SELECT week_of(DATE '1969-12-29' + 7 * number::INTEGER) AS week, jobs, mean_hours, median_hours
FROM weeks
ORDER BY number NULLS LAST;

SELECT format('Mean weighted by jobs: {:.10f} h over {:t,} jobs.', sum(jobs * mean_hours) / sum(jobs), sum(jobs)::BIGINT)
FROM answer
WHERE mean_hours IS NOT NULL;
