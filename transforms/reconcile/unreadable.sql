-- Places the rejects in time. One lies between the record before it and the next, and counts on all
-- the days between, unless it has a time of its own. `$since` is the last day with jobs before the period.
INSERT INTO unreadable
WITH
    alike AS (
        SELECT epoch_ms(end_time) AS own_ms, epoch_ms(near_time) AS near_ms, count(*) AS records
        FROM rejects
        GROUP BY ALL
    ),
    ends AS (
        SELECT DISTINCT epoch_ms(end_time) AS next_ms FROM jobs
        WHERE day BETWEEN $since AND $last_day + 1 AND EXISTS (FROM alike)
    ),
    placed AS (
        SELECT alike.*, coalesce(next_ms, epoch_ms($last_day + 2)) AS next_ms
        FROM alike
        ASOF LEFT JOIN ends ON near_ms < next_ms
        WHERE day_of(near_ms) BETWEEN $since AND $last_day + 1
    )
-- A minute either way, since records are written not quite in the order of their ends.
SELECT own_ms - 60000, own_ms + 60000, day_of(own_ms), day_of(own_ms), records FROM alike WHERE own_ms IS NOT NULL
UNION ALL
SELECT near_ms - 60000, next_ms + 60000, day_of(near_ms), day_of(next_ms), if(own_ms IS NULL, records, 0) FROM placed;
