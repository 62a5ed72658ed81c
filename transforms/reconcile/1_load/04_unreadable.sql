-- Places the rejects in time. One lies between the record before it and the next, and counts on all
-- the days between, unless it has a time of its own. `$since` and `$until` are the nearest days with
-- jobs on either side of the period. It runs for the source, and for its entrypoint.
-- Reads: rejects, jobs
INSERT INTO unreadable
WITH
    alike AS (
        SELECT epoch_ms(end_time) AS own_ms, epoch_ms(near_time) AS near_ms, count(*) AS records, sum(core_hours) AS hours
        FROM query_table($rejects)
        GROUP BY ALL
    ),
    ends AS (
        SELECT DISTINCT epoch_ms(end_time) AS end_ms FROM query_table($jobs)
        WHERE day BETWEEN $since AND $until AND EXISTS (FROM alike)
    ),
    placed AS (
        SELECT
            alike.*,
            coalesce(earlier.end_ms, near_ms) AS last_ms,
            coalesce(later.end_ms, epoch_ms($until + 1)) AS next_ms
        FROM alike
        ASOF LEFT JOIN ends AS earlier ON near_ms >= earlier.end_ms
        ASOF LEFT JOIN ends AS later ON near_ms < later.end_ms
        WHERE day_of(near_ms) BETWEEN $since AND $until
    )
-- A minute either way, since records are written not quite in the order of their ends.
SELECT own_ms - 60000, own_ms + 60000, day_of(own_ms), day_of(own_ms), records, hours FROM alike WHERE own_ms IS NOT NULL
UNION ALL
SELECT last_ms - 60000, next_ms + 60000, day_of(last_ms), day_of(next_ms), if(own_ms IS NULL, records, 0), if(own_ms IS NULL, hours, 0)
FROM placed;
