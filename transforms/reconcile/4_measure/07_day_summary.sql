-- Each day's summary, from which sites are credited, beside its raw documents. Under a probe that
-- others share, no more is held against a day than the source's own hours.
-- Reads: day_probes, raw_hours, summary, has_summary
WITH by_probe AS (
    SELECT
        day,
        coalesce(summary.hours, 0) AS credited,
        coalesce(raw_hours.hours, 0) AS raw,
        abs(raw - credited) AS differs,
        -- Hours that the books already hold against the day, for their site, are not counted again.
        coalesce(ours - raw_hours.elsewhere, 0) AS at_stake,
        raw - coalesce(raw_hours.elsewhere, 0) - (credited - coalesce(summary.elsewhere, 0)) AS lacking,
        greatest(least(lacking, at_stake), 0) AS lost,
        greatest(least(lost, raw - credited - coalesce(just_sent, 0)), 0) AS short,
        greatest(least(lost - greatest(raw - credited, 0), coalesce(summary.elsewhere, 0)), 0) AS other_site
    FROM day_probes
    LEFT JOIN raw_hours USING (day, probe)
    LEFT JOIN (
        SELECT day, probe, sum(core_hours) AS hours, sum(core_hours) FILTER (is_other_site(site, $site)) AS elsewhere
        FROM summary
        GROUP BY ALL
    ) AS summary USING (day, probe)
    WHERE is_active AND (FROM has_summary)
)
SELECT day, sum(COLUMNS('^(credited|raw|differs|short|other_site)$')) AS '\0' FROM by_probe GROUP BY day;
