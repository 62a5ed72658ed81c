-- From and before when GRACC should have dated the period's jobs, or the period itself.
SELECT
    least(epoch_ms($first_day), min(sent_end_ms) // 86400000 * 86400000),
    greatest(epoch_ms($last_day + 1), (max(sent_end_ms) // 86400000 + 1) * 86400000)
FROM local
WHERE day BETWEEN $first_day AND $last_day AND skip IS NULL;
