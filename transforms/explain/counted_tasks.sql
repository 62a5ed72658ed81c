-- How many task lines of one run of a parallel job GRACC counts.
SELECT count(*)
FROM causes
JOIN local_rows USING (local_row)
WHERE cause = 'double_counted' AND role = 'task' AND job_id = $job_id AND end_ms BETWEEN $start_ms AND $end_ms + 2000;
