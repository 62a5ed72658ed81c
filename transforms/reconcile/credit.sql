-- Findings outside the books: the hours are right, but go to someone else, or the GPUs are not.
-- Names are corrected in the summaries only, so where there is one, it has the last word.
CREATE MACRO is_unknown_vo(name) AS lower(name) LIKE 'unknown%' OR lower(name) IN ('', 'n/a');

CREATE TABLE credit_findings AS
WITH summarised AS (
    SELECT day, bool_or(site <> $site) AS other_site, bool_or(is_unknown_vo(vo)) AS unknown_vo
    FROM summary
    GROUP BY day
)
SELECT * REPLACE (finding AS cause, shown AS note, 0 AS difference, 0 AS at_stake)
FROM (
    SELECT
        books.*,
        unnest(['site_differs', 'unknown_vo', 'gpus_differ']) AS finding,
        unnest([
            if($site <> '' AND site <> $site AND other_site IS NOT false, site, NULL),
            if(is_unknown_vo(vo) AND unknown_vo IS NOT false, vo, NULL),
            if(has_job AND sent_gpus <> coalesce(gracc_gpus, 0), format('{} here, {:g} in GRACC', sent_gpus, coalesce(gracc_gpus, 0)), NULL)
        ]) AS shown
    FROM books
    LEFT JOIN summarised USING (day)
    WHERE on_gracc AND ($site <> '' AND site <> $site OR is_unknown_vo(vo) OR sent_gpus <> coalesce(gracc_gpus, 0))
)
WHERE shown IS NOT NULL;
