-- What the lake holds of one source. A date from 1970 or the future is neither first nor newest.
SELECT
    count(*) AS jobs,
    min(left_queue_time) FILTER (left_queue_time >= '2000-01-01') AS first_record,
    max(left_queue_time) FILTER (left_queue_time <= $now::TIMESTAMPTZ + INTERVAL 1 HOUR) AS newest_record,
    (SELECT count(*) FROM rejects) AS rejects
FROM jobs;
