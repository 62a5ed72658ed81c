-- Every entry that is not a plain match, but for jobs that were never meant for GRACC's grid side.
-- Reads: books, credit_findings
SELECT
    $source AS source,
    day,
    cause,
    job_id,
    gracc_id,
    owner,
    host,
    if(cause = 'not_reported', skip, note) AS note,
    difference::DOUBLE / 3600 AS core_hours,
    if(list_contains($drift, cause), at_stake, 0)::DOUBLE / 3600 AS unexplained_core_hours,
    to_timestamp(local_end_ms / 1000) AS local_end,
    local_cores,
    local_wall_seconds,
    to_timestamp(gracc_end_ms / 1000) AS gracc_end,
    try_cast(gracc_cores AS BIGINT) AS gracc_cores,
    gracc_wall_seconds,
    probe,
    index_name AS gracc_index,
    if(document_id LIKE '#%', NULL, document_id) AS document_id
FROM (FROM books UNION ALL BY NAME FROM credit_findings)
WHERE cause <> 'matched' AND NOT (cause = 'not_reported' AND is_foreign)
ORDER BY day, unexplained_core_hours DESC, abs(core_hours) DESC, job_id, cause, document_id;
