-- The ids that GRACC should have and does not, which may be in its quarantine.
-- Reads: local, unsettled, pulled
CREATE TABLE unanswered AS
SELECT DISTINCT gracc_id FROM local
WHERE skip IS NULL AND gracc_id IN (FROM unsettled)
    AND gracc_id NOT IN (SELECT gracc_id FROM pulled WHERE is_unique(gracc_id));
