-- For a pool behind a hosted entrypoint: what its ads give to VOs and GRACC credits to others.
-- It counts only as far as the raw index and the summary both have hours that no ad accounts for.
-- Reads: local, gracc_hours, summary
WITH
    named AS (
        SELECT day_of(sent_end_ms) AS day, vo_name(vo) AS name, count(*) AS jobs,
            sum(core_seconds(wall, cores))::DOUBLE / 3600 AS hours
        FROM local
        WHERE skip IS NULL AND role = 'job'
        GROUP BY ALL
    ),
    credited AS (
        SELECT day, side, vo_name(vo) AS name, sum(core_hours) AS hours
        FROM (
            SELECT day, 'raw' AS side, vo, core_hours FROM gracc_hours
            UNION ALL
            SELECT day, 'summary', vo, core_hours FROM summary
        )
        WHERE (vo LIKE '%://%' AND name IS NULL) IS NOT true
        GROUP BY ALL
    ),
    strays AS (
        SELECT day, side, coalesce(sum(credited.hours) FILTER (named.name IS NULL), 0) AS hours
        FROM credited LEFT JOIN named USING (day, name)
        GROUP BY ALL
    ),
    lacking AS (
        SELECT
            day,
            sum(greatest(named.hours - coalesce(credited.hours, 0), 0)) FILTER (name IS NOT NULL) AS hours,
            coalesce(sum(named.hours) FILTER (name IS NULL), 0) AS unnamed_hours,
            sum(named.jobs) / nullif(sum(named.hours), 0) AS jobs_an_hour
        FROM named LEFT JOIN (FROM credited WHERE side = 'raw') AS credited USING (day, name)
        GROUP BY day
    )
SELECT day, least(lacking.hours, stray_hours - unnamed_hours) AS other_vo_hours,
    round(other_vo_hours * jobs_an_hour)::BIGINT AS other_vo_jobs
FROM lacking
JOIN (SELECT day, min(hours) AS stray_hours FROM strays GROUP BY day) USING (day)
WHERE lacking.hours IS NOT NULL AND other_vo_hours > 0;
