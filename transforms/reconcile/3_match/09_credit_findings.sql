-- Findings outside the books, which only warn: the job earns its core-hours under the right name.
-- Reads: books, summary_names, documents, corrected_sites
CREATE TABLE credit_findings AS
SELECT * REPLACE (finding AS cause, shown AS note, 0 AS difference, 0 AS at_stake)
FROM (
    SELECT
        * EXCLUDE (unknown_vo, other_gpus, other_cpu, other_type),
        unnest(['unknown_vo', 'gpus_differ', 'cpu_differs', 'resource_type_differs']) AS finding,
        unnest([
            if(unknown_vo, vo, NULL),
            if(other_gpus, format('{} here, {:g} in GRACC', sent_gpus, coalesce(gracc_gpus, 0)), NULL),
            if(other_cpu, format('{:.0f} s here, {:.0f} s in GRACC', sent_cpu, gracc_cpu), NULL),
            if(other_type, format('{} here, {} in GRACC', local_resource_type, gracc_resource_type), NULL)
        ]) AS shown
    FROM (
        SELECT
            books.*,
            is_unknown_vo(vo) AND has_unknown_vo IS NOT false AND cause <> 'vo_differs' AS unknown_vo,
            has_job AND sent_gpus <> coalesce(gracc_gpus, 0) AS other_gpus,
            has_job AND abs(gracc_cpu - sent_cpu) > cpu_leeway(sent_cpu) AS other_cpu,
            local_resource_type <> gracc_resource_type AS other_type
        FROM books
        LEFT JOIN summary_names USING (day, probe)
        WHERE on_gracc
    )
    WHERE unknown_vo OR other_gpus OR other_cpu OR other_type
)
WHERE shown IS NOT NULL;

-- All that the raw indices hold under each probe, which is what the summary should say.
CREATE TABLE raw_hours AS
SELECT day, probe, hours, just_sent, coalesce(elsewhere, 0) AS elsewhere, coalesce(ours, 0) AS ours
FROM (
    SELECT
        day_of(end_ms) AS day,
        probe,
        sum(core_seconds(wall, cores))::DOUBLE / 3600 AS hours,
        sum(if(sent_ms > $summarised_until, core_seconds(wall, cores), 0))::DOUBLE / 3600 AS just_sent
    FROM documents
    GROUP BY ALL
)
LEFT JOIN (
    SELECT
        day,
        probe,
        sum(gracc_seconds)::DOUBLE / 3600 AS ours,
        sum(if(is_other_site(site, $site) AND is_site_corrected IS NULL, gracc_seconds, 0))::DOUBLE / 3600 AS elsewhere
    FROM books
    LEFT JOIN corrected_sites USING (day, probe, site)
    GROUP BY ALL
) USING (day, probe);

-- Those of the source's own documents that are not held against the day for their VO already.
CREATE VIEW raw_vo_hours AS
SELECT day, probe, vo, sum(gracc_seconds)::DOUBLE / 3600 AS hours
FROM books
WHERE on_gracc AND local_vo IS NOT NULL AND cause <> 'vo_differs'
GROUP BY ALL;
