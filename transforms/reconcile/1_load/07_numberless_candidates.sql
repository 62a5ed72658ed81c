-- For each ad that lost its job number, the lines that no ad claims and that could be its job, with
-- the likeliest pairs first: same owner, submitted in its lifetime, started when it says.
-- Reads: forwarded, lines, links
SELECT
    ad.rowid AS ad_row, line.source, line.file_id, line.file_offset,
    line.start_ms AS line_start, line.end_ms AS line_end, line.wall_seconds AS line_wall
FROM forwarded AS ad
JOIN (FROM lines ANTI JOIN links USING (file_id, file_offset) WHERE start_ms IS NOT NULL) AS line
    ON line.owner = ad.owner
    AND line.submit_ms BETWEEN ad.submit_ms - $clock_tolerance * 1000 AND ad.left_ms
    AND abs(line.start_ms - coalesce(ad.start_ms, ad.end_ms)) <= $clock_tolerance * 1000
WHERE ad.gracc_skip IS NULL AND (line.work_dir <> ad.work_dir) IS NOT true AND (
    ad.number IS NULL AND ad.rowid NOT IN (SELECT ad_row FROM links)
    -- Released after a hold, it has a new job's number and the old job's start.
    OR ad.start_ms + $clock_tolerance * 1000 < (SELECT min(line_start) FROM links WHERE links.ad_row = ad.rowid)
    -- That new job has no line if it was removed while it waited.
    OR ad.status = 'removed' AND ad.rowid NOT IN (SELECT ad_row FROM links)
        AND line.wall_seconds <= coalesce(ad.wall_seconds, 0) + $clock_tolerance
)
ORDER BY
    abs(line.wall_seconds - coalesce(ad.wall_seconds, 0)) > $clock_tolerance,
    line.cores <> ad.cores,
    abs(line.end_ms - ad.end_ms) + abs(line.submit_ms - ad.submit_ms),
    ad.gracc_id,
    line.job_id;
