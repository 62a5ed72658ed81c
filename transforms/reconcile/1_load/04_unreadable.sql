-- Places the rejects in time. One lies between the record before it and the next, and counts on all
-- the days between, unless it has a time of its own. `$reject_days` are those that can bear on the
-- period, and `$job_days` have their neighbours. It runs for the source, and for its entrypoint.
-- Reads: rejects, jobs
INSERT INTO unreadable
WITH
    alike AS (
        SELECT
            epoch_ms(end_time) AS own_ms, epoch_ms(near_time) AS near_ms, file_id,
            max(file_offset) AS file_offset, count(*) AS records, sum(core_hours) AS hours
        FROM query_table($rejects)
        GROUP BY ALL
    ),
    ends AS MATERIALIZED (
        SELECT epoch_ms(end_time) AS end_ms, file_id, file_offset FROM query_table($jobs)
        WHERE list_contains($job_days::DATE[], day) AND end_time IS NOT NULL
    ),
    placed AS (
        SELECT
            alike.*,
            coalesce(earlier.end_ms, near_ms) AS last_ms,
            coalesce(later.end_ms, epoch_ms(greatest($last_day, day_of(near_ms)) + 1)) AS next_ms,
            -- The next job to end may be one that stayed in the queue, and was written long after.
            if(day_of(following.end_ms) - day_of(near_ms) IN (0, 1), following.end_ms, NULL) AS next_written_ms
        FROM alike
        ASOF LEFT JOIN ends AS earlier ON near_ms >= earlier.end_ms
        ASOF LEFT JOIN ends AS later ON near_ms < later.end_ms
        ASOF LEFT JOIN ends AS following ON alike.file_id = following.file_id AND alike.file_offset < following.file_offset
        WHERE list_contains($reject_days::DATE[], day_of(near_ms))
    )
-- A minute either way, since records are written not quite in the order of their ends.
SELECT $is_reported, own_ms - 60000, own_ms + 60000, day_of(own_ms), day_of(own_ms), records, hours
FROM alike
WHERE own_ms IS NOT NULL
UNION ALL
SELECT
    $is_reported, last_ms - 60000, greatest(next_ms, next_written_ms) + 60000, day_of(last_ms), day_of(next_ms),
    if(own_ms IS NULL, records, 0), if(own_ms IS NULL, hours, 0)
FROM placed;
