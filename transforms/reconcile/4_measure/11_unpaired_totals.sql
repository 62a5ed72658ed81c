-- The totals of what stayed unpaired, in pools that cannot cancel each other: by day, by whether any
-- of the other side fits, and by owner. Owners who fit nothing all day share a pool, as GRACC may
-- know them by other names. `spare` is how much of a side may lack its like through no fault.
-- Reads: leftovers, lives, fitting, documents
WITH
    known_owners AS (
        SELECT day_of(end_ms) AS day, owner FROM lives WHERE life IN (SELECT id FROM fitting WHERE NOT is_document)
        UNION
        SELECT day_of(end_ms), owner FROM documents WHERE rowid IN (SELECT id FROM fitting WHERE is_document)
    ),
    pooled AS (
        SELECT leftovers.* REPLACE (coalesce(known_owners.owner, '') AS owner)
        FROM leftovers
        LEFT JOIN known_owners USING (day, owner)
    ),
    near_midnight AS (
        SELECT
            day, owner, fits_any, is_document, round(end_ms / 86400000) AS midnight,
            count(*) AS jobs, sum(cores) AS cores, sum(seconds) AS seconds
        FROM pooled
        WHERE abs(end_ms - round(end_ms / 86400000) * 86400000) <= $clock_tolerance * 1000
        GROUP BY ALL
    ),
    -- These can be on another day by the other clock, as far as that day has their like.
    crossing AS (
        SELECT
            own.day, owner, fits_any, own.is_document,
            sum(least(own.jobs, other.jobs)) AS jobs,
            sum(least(own.cores, other.cores)) AS cores,
            sum(least(own.seconds, other.seconds + $clock_tolerance * other.cores)) AS seconds
        FROM near_midnight AS own
        JOIN near_midnight AS other USING (midnight, owner, fits_any)
        WHERE own.day <> other.day AND own.is_document <> other.is_document
        GROUP BY ALL
    )
SELECT
    day, owner, fits_any, is_document,
    count(*) AS jobs,
    coalesce(sum(pooled.cores), 0)::DOUBLE AS cores,
    sum(pooled.seconds)::DOUBLE AS seconds,
    (count(*) FILTER (may_be_alone) + coalesce(any_value(crossing.jobs), 0))::BIGINT AS spare_jobs,
    (coalesce(sum(pooled.cores) FILTER (may_be_alone), 0) + coalesce(any_value(crossing.cores), 0))::DOUBLE AS spare_cores,
    (coalesce(sum(pooled.seconds) FILTER (may_be_alone), 0) + coalesce(any_value(crossing.seconds), 0))::DOUBLE AS spare_seconds,
    coalesce(sum(suspended * pooled.cores), 0)::DOUBLE AS suspended_seconds,
    count(*) FILTER (is_in_doubt) AS doubtful_jobs,
    coalesce(sum(pooled.seconds) FILTER (is_in_doubt), 0)::DOUBLE AS doubtful_seconds
FROM pooled
LEFT JOIN crossing USING (day, owner, fits_any, is_document)
WHERE in_period(day)
GROUP BY day, owner, fits_any, is_document
ORDER BY day, owner, fits_any, is_document;
