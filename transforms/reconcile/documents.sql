-- Each document once, though several searches may have brought it.
CREATE TABLE documents AS
SELECT
    -- GRACC counts a record that names no cores as one core, but leaves 0 as 0.
    * REPLACE (coalesce(cores, 1) AS cores),
    coalesce(probe IN (SELECT probe FROM probes), false) AS is_own
FROM (SELECT DISTINCT ON (index_name, document_id) * FROM pulled)
-- A document without a usable end is on no day, and earns no credit.
WHERE end_ms BETWEEN 0 AND epoch_ms(TIMESTAMP '9999-01-01');
