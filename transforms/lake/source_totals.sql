-- What the lake holds of one source.
SELECT
    count(*) AS jobs,
    min(left_queue_time) AS first_record,
    max(left_queue_time) AS newest_record,
    (SELECT count(*) FROM rejects) AS rejects
FROM jobs;
