-- Whether another round could pair anything, for own probes and for others.
SELECT DISTINCT is_own
FROM documents
WHERE rowid NOT IN (SELECT document_row FROM pairs)
    AND gracc_id IN (SELECT gracc_id FROM local_rows WHERE local_row NOT IN (SELECT local_row FROM pairs));
