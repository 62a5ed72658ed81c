-- What the books say of one job, or of an id that only GRACC has: a row for each of its documents, or
-- one without. The job's own document comes first.
SELECT
    cause, hop, quarantine_reason, why_unpaired, has_job, ad_status,
    other_probe, other_site, other_vo, other_cores, other_wall, other_end, d.*
FROM causes
LEFT JOIN (SELECT local_row, ad_status FROM local_rows) USING (local_row)
LEFT JOIN documents AS d ON d.rowid = document_row
WHERE local_row = $local_row OR $local_row IS NULL AND local_row IS NULL AND coalesce(d.global_id, d.gracc_id) = $gracc_id
ORDER BY has_job DESC, cause = 'duplicate_in_gracc', d.end_ms, d.document_id;
