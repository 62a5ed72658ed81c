-- Where each file's records start to be too new for the probe to have sent them. A job that stayed
-- in the queue is written long after its end, and only its place in the file says when.
-- Reads: jobs
CREATE TABLE recent_records AS
SELECT file_id AS recent_file_id, min(file_offset) AS recent_from
FROM jobs
WHERE day >= day_of($pending_since) AND epoch_ms(left_queue_time) BETWEEN $pending_since AND $now
GROUP BY file_id
-- Not an extract that has the newest first.
HAVING arg_min(file_offset, left_queue_time) < arg_max(file_offset, left_queue_time);
