-- The hours that the ads and the raw index give to a VO and the summary does not, beyond what it is
-- short in all. A token issuer that the summary has not turned into its VO earns nothing.
-- Reads: raw_vo_hours, summary, local_rows
WITH
    raw AS (
        SELECT day, probe, vo_name(vo) AS name, sum(hours) AS hours FROM raw_vo_hours GROUP BY ALL
    ),
    summed AS (
        SELECT day, probe, if(vo LIKE '%://%', NULL, vo_name(vo)) AS name, sum(core_hours) AS hours
        FROM summary
        GROUP BY ALL
    ),
    named AS (
        SELECT DISTINCT day_of(sent_end_ms) AS day, vo_name(vo) AS name
        FROM (SELECT DISTINCT sent_end_ms - sent_end_ms % 86400000 AS sent_end_ms, vo FROM local_rows)
    )
SELECT day, sum(greatest(raw.hours - coalesce(summed.hours, 0), 0))
FROM raw
SEMI JOIN named USING (day, name)
LEFT JOIN summed USING (day, probe, name)
GROUP BY day;
