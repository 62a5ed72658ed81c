-- When the source's first and last record left the queue.
SELECT epoch_ms(min(left_queue_time)), epoch_ms(max(left_queue_time)) FROM jobs;
