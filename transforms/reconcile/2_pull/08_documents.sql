-- Each document once, though several searches may have brought it.
-- Reads: usual_probes, origins, pulled, day_probes, local_rows
CREATE OR REPLACE TABLE documents AS
SELECT
    -- GRACC counts a record that names no cores as one core, but leaves 0 as 0.
    d.* REPLACE (coalesce(cores, 1) AS cores),
    CASE
        WHEN d.probe IN (SELECT probe FROM usual_probes) THEN true
        WHEN probes_are_given() THEN false
        -- A schedd's name is its own, but another site's hosts can have the same names as these.
        ELSE day_probes.probe IS NOT NULL
            OR (names_a_schedd(gracc_id) AND origin_of(gracc_id) IN (SELECT origin FROM origins)) IS TRUE
    END AS is_own,
    day_probes.is_main IS TRUE AS is_main
FROM (
    SELECT DISTINCT ON (index_name, document_id) * FROM pulled
    -- A document without a usable end is on no day, and earns no credit.
    WHERE end_ms BETWEEN 0 AND epoch_ms(TIMESTAMP '9999-01-01')
) AS d
LEFT JOIN day_probes ON day_probes.day = day_of(d.end_ms) AND day_probes.probe = d.probe;

-- Whose summaries matter, and from and to which day: the period, and wherever GRACC has its jobs.
CREATE OR REPLACE VIEW summary_days AS
SELECT
    list_distinct(list(DISTINCT probe) || (SELECT coalesce(list(DISTINCT probe), []) FROM day_probes)),
    least(getvariable('first_day'), min(day_of(end_ms))),
    greatest(getvariable('last_day'), max(day_of(end_ms)))
FROM documents
WHERE is_own;

-- Whether any document has a name that the summary would have to correct.
CREATE OR REPLACE VIEW has_wrong_names AS
SELECT EXISTS (FROM documents WHERE is_other_site(site, getvariable('site'))) OR EXISTS (
    FROM documents AS d JOIN local_rows AS j USING (gracc_id) WHERE is_other_vo(j.vo, d.vo)
);
