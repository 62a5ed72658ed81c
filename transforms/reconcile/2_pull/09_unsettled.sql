-- Ids whose jobs and documents in the period are not exactly alike. They are looked up on
-- other days, on both sides, so that a day's verdict does not depend on the period.
-- Reads: local, documents, local_rows, pulled
CREATE TABLE unsettled AS
SELECT DISTINCT gracc_id
FROM (
    SELECT gracc_id, sent_end_ms, sent_cores, sent_wall, 1 AS side, is_foreign FROM local
    UNION ALL
    SELECT gracc_id, end_ms, cores, wall, -1, false FROM documents WHERE is_own
)
WHERE gracc_id IS NOT NULL
GROUP BY gracc_id, sent_end_ms, sent_cores, sent_wall
HAVING sum(side) <> 0 AND NOT bool_and(is_foreign)
UNION
-- An earlier run is credited only through the document of its job's last.
SELECT later_run_id FROM local_rows WHERE later_run_id IS NOT NULL
UNION
SELECT gracc_id FROM local_rows WHERE list_contains($asked_for::VARCHAR[], job_id) AND gracc_id IS NOT NULL;

-- The period, and any end outside it that GRACC should give one of its jobs.
CREATE VIEW unsettled_ends AS
SELECT least(epoch_ms(getvariable('first_day')), min(sent_end_ms)), greatest(epoch_ms(getvariable('last_day') + 1), max(sent_end_ms))
FROM local_rows;

-- Whether any document is left that a job on another day might claim.
CREATE VIEW needs_other_days AS
SELECT EXISTS (FROM unsettled WHERE gracc_id IN (SELECT gracc_id FROM pulled));
