-- The wrong names that lose no credit. Names are corrected in the summaries only, and a correction
-- shows as hours that the right name gains there. `raw_names` has the raw index's hours by name.
-- Reads: raw_names, summary
CREATE TABLE corrected_sites AS
WITH
    raw AS (
        SELECT day_of(hour_ms) AS day, probe, site, is_other_site(site, $site) AS is_wrong, sum(core_hours) AS hours
        FROM raw_names
        GROUP BY ALL
    ),
    judged AS (
        SELECT
            *,
            (day, probe, site) IN (SELECT (day, probe, site) FROM summary) IS TRUE AS is_still_there,
            own_hours - coalesce(sum(hours) FILTER (NOT is_wrong) OVER each_probe, 0) AS gain,
            sum(hours) FILTER (is_wrong) OVER each_probe AS all_wrong
        FROM raw
        JOIN (
            SELECT day, probe, sum(core_hours) AS own_hours FROM summary WHERE NOT is_other_site(site, $site) GROUP BY ALL
        ) USING (day, probe)
        WINDOW each_probe AS (PARTITION BY day, probe)
    )
SELECT day, probe, site, true AS is_site_corrected
FROM judged
-- A row under the old name can stay in the summary beside the corrected one.
QUALIFY is_wrong AND if(
    is_still_there,
    gain >= 0.999 * all_wrong,
    gain >= 0.5 * sum(hours) FILTER (is_wrong AND NOT is_still_there) OVER (PARTITION BY day, probe)
);

-- Each issuer that is not known is corrected by itself, and apart from the records that have no VO.
CREATE MACRO corrected_as(vo) AS coalesce(vo_name(vo), if(vo LIKE '%://%', lower(vo), ''));

CREATE TABLE corrected_vos AS
WITH
    raw AS (
        SELECT day_of(hour_ms) AS day, probe, corrected_as(vo) AS name, sum(core_hours) AS hours
        FROM raw_names
        GROUP BY ALL
    ),
    changes AS (
        SELECT day, probe, name, coalesce(raw.hours, 0) AS hours, coalesce(summed.hours, 0) - coalesce(raw.hours, 0) AS gain
        FROM (
            SELECT day, probe, corrected_as(vo) AS name, sum(core_hours) AS hours FROM summary GROUP BY ALL
        ) AS summed
        FULL JOIN raw USING (day, probe, name)
    ),
    judged AS (SELECT *, sum(greatest(-gain, 0)) OVER (PARTITION BY day, probe) AS all_given_up FROM changes)
SELECT day, probe, wrong.name AS wrong_name, gainer.name AS right_name,
    -- Where some hours stay under the old name, or most go to a third, only so many are vouched for.
    if(
        -wrong.gain BETWEEN 0.5 * wrong.hours AND 0.999 * wrong.hours OR gainer.gain < 0.5 * wrong.hours,
        least(gainer.gain, -wrong.gain),
        NULL
    ) AS most_hours
FROM judged AS wrong
JOIN judged AS gainer USING (day, probe)
WHERE gainer.gain > 0 AND gainer.name <> wrong.name AND wrong.hours > 0 AND if(
    -wrong.gain >= 0.5 * wrong.hours,
    gainer.gain >= 0.5 * wrong.hours OR -wrong.gain >= 0.999 * wrong.hours,
    -- The old name's row has stayed, so the gain must be one that no other name's loss explains.
    gainer.gain - gainer.all_given_up >= 0.999 * wrong.hours
);

CREATE VIEW summary_names AS
SELECT day, probe, bool_or(is_unknown_vo(vo)) AS has_unknown_vo FROM summary GROUP BY day, probe;
