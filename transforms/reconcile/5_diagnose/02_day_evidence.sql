-- What a diagnosis draws on: a day's expected jobs and its stray documents, in the order they ended.
-- Reads: books
SELECT
    cause, job_id, owner, role, hop, ad_status, quarantine_reason, why_unpaired, probe, site, vo, local_vo, on_local,
    at_stake::DOUBLE / 3600 AS hours,
    coalesce(local_end_ms, gracc_end_ms, 0) AS end_ms,
    local_cores, gracc_cores, local_wall_seconds, gracc_wall_seconds,
    (gracc_end_ms - sent_end_ms) // 1000 AS late_seconds
FROM books
WHERE day = $day AND cause NOT IN ('not_reported', 'pending', 'outside_history')
    -- No probe could have sent it.
    AND (on_gracc OR cause <> 'between_polls')
ORDER BY end_ms, gracc_id;
