-- The period, and any end outside it that GRACC should give one of its jobs.
SELECT least(epoch_ms($first_day), min(sent_end_ms)), greatest(epoch_ms($last_day + 1), max(sent_end_ms))
FROM local_rows;
