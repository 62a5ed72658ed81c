-- One round of pairing jobs and documents, one to one. Rounds go from the strictest likeness to
-- the loosest, for the source's own probes and then for others. Equal records pair by count.
-- Reads: documents, pairs, local, local_rows
INSERT INTO pairs
WITH
    open_documents AS (
        SELECT rowid AS document_row, *
        FROM documents
        WHERE is_own = $own AND rowid NOT IN (SELECT document_row FROM pairs)
            AND ($own OR $likeness <> 'id' OR is_unique(gracc_id))
    ),
    open_jobs AS (
        FROM local
        WHERE local_row NOT IN (SELECT local_row FROM pairs) AND ($own OR NOT is_foreign)
            AND gracc_id IN (SELECT gracc_id FROM open_documents)
    ),
    job_ranks AS (
        SELECT
            local_row, gracc_id, sent_start_ms, sent_end_ms,
            likeness_key($likeness, sent_start_ms, sent_end_ms, sent_cores, sent_wall, -1) AS alike,
            row_number() OVER (
                PARTITION BY gracc_id, alike
                ORDER BY skip IS NOT NULL, role <> 'job', sent_end_ms, sent_wall, sent_start_ms
            ) AS nth
        FROM open_jobs AS j
        WHERE $likeness <> 'id' OR EXISTS (
            FROM open_documents AS d
            WHERE d.gracc_id = j.gracc_id
                AND can_be_same(j.gracc_id, j.sent_start_ms, j.sent_end_ms, d.start_ms, d.end_ms)
        )
    ),
    document_ranks AS (
        SELECT
            document_row, gracc_id, start_ms, end_ms,
            likeness_key($likeness, start_ms, end_ms, cores, wall, -2) AS alike,
            row_number() OVER (
                PARTITION BY gracc_id, alike ORDER BY end_ms, wall, cores, probe, document_id
            ) AS nth
        FROM open_documents AS d
        WHERE $likeness <> 'id' OR EXISTS (
            FROM open_jobs AS j
            WHERE d.gracc_id = j.gracc_id
                AND can_be_same(j.gracc_id, j.sent_start_ms, j.sent_end_ms, d.start_ms, d.end_ms)
        )
    )
SELECT local_row, document_row
FROM job_ranks
JOIN document_ranks USING (gracc_id, alike, nth)
WHERE can_be_same(gracc_id, sent_start_ms, sent_end_ms, start_ms, end_ms);

-- Whether another round could pair anything, for own probes and for others.
SELECT DISTINCT is_own
FROM documents
WHERE rowid NOT IN (SELECT document_row FROM pairs)
    AND gracc_id IN (SELECT gracc_id FROM local_rows WHERE local_row NOT IN (SELECT local_row FROM pairs));
