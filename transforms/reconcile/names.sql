-- Whether a site or a VO in the raw index loses the job its credit. Names are corrected in the
-- summaries only, so where the summary has the right name and not the wrong one, it has the last word.
CREATE TABLE summary_names AS
SELECT
    day,
    probe,
    NOT bool_or(is_other_site(site, $site)) AS has_only_own_site,
    list(DISTINCT coalesce(vo_name(vo), '')) AS vos,
    bool_or(is_unknown_vo(vo)) AS has_unknown_vo
FROM summary
GROUP BY day, probe;

CREATE MACRO loses_site(credited, own, has_only_own_site) AS
    is_other_site(credited, own) AND has_only_own_site IS NOT true;

CREATE MACRO loses_vo(named, credited, summary_vos) AS
    CASE
        WHEN named IS NULL OR lower(named) = lower(credited) OR vo_name(named) IS NULL THEN false
        WHEN vo_name(credited) = vo_name(named) THEN false
        WHEN credited LIKE '%://%' AND vo_name(credited) IS NULL THEN false
        ELSE (
            list_contains(summary_vos, vo_name(named))
            AND NOT list_contains(summary_vos, coalesce(vo_name(credited), ''))
        ) IS NOT true
    END;
