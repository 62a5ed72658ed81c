-- Each release after a hold makes a new job, and the ad keeps only the last number. For each ad with
-- more wall time than its lines, the unclaimed lines that could be its other runs, in order.
-- Reads: links, forwarded, lines
WITH short AS (
    SELECT ad_row, any_value(ad.wall_seconds) - sum(line_wall) AS lacking_seconds, min(line_end) AS first_end
    FROM links
    JOIN forwarded AS ad ON ad.rowid = ad_row
    GROUP BY ad_row
    HAVING lacking_seconds > $clock_tolerance + sum(suspension(line_start, line_end, line_wall))
)
SELECT
    ad_row, line.source, line.file_id, line.file_offset,
    line.start_ms AS line_start, line.end_ms AS line_end, line.wall_seconds AS line_wall, lacking_seconds
FROM short
JOIN forwarded AS ad ON ad.rowid = ad_row
JOIN (FROM lines ANTI JOIN links USING (file_id, file_offset)) AS line
    ON line.owner = ad.owner AND line.cores = ad.cores
    AND line.submit_ms >= first_end - $clock_tolerance * 1000
    AND line.end_ms <= ad.left_ms + $clock_tolerance * 1000
    AND line.wall_seconds <= lacking_seconds + $clock_tolerance
WHERE (line.work_dir <> ad.work_dir) IS NOT true AND NOT EXISTS (
    FROM links AS own WHERE own.ad_row = short.ad_row AND own.line_start < line.end_ms AND line.start_ms < own.line_end
)
ORDER BY ad_row, line.start_ms, line.job_id;
