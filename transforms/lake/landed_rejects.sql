-- Reads `rejects` and `jobs`. Lists the rejects that have since been read as jobs.
SELECT day, file_id, file_offset FROM rejects SEMI JOIN jobs USING (file_id, file_offset);
