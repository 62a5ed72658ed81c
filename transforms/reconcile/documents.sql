-- Each document once, though several searches may have brought it.
CREATE OR REPLACE TABLE documents AS
SELECT
    -- GRACC counts a record that names no cores as one core, but leaves 0 as 0.
    d.* REPLACE (coalesce(cores, 1) AS cores),
    CASE
        WHEN d.probe IN (SELECT probe FROM usual_probes) THEN true
        WHEN probes_are_given() THEN false
        -- A schedd's name is its own, but another site's hosts can have the same names as these.
        ELSE day_probes.probe IS NOT NULL
            OR (gracc_id LIKE 'condor.%' AND origin_of(gracc_id) IN (SELECT origin FROM origins)) IS TRUE
    END AS is_own,
    day_probes.is_main IS TRUE AS is_main
FROM (
    SELECT DISTINCT ON (index_name, document_id) * FROM pulled
    -- A document without a usable end is on no day, and earns no credit.
    WHERE end_ms BETWEEN 0 AND epoch_ms(TIMESTAMP '9999-01-01')
) AS d
LEFT JOIN day_probes ON day_probes.day = day_of(d.end_ms) AND day_probes.probe = d.probe;
