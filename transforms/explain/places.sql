-- Where the records of these jobs were read.
SELECT gracc_id, file, file_offset, epoch_ms(left_queue_time) AS left_ms
FROM jobs
WHERE gracc_id IN (FROM wanted);
