-- One job, with what its probe should have sent. A job that is in the lake twice may be the other copy.
FROM local
WHERE file_id = $file_id AND file_offset = $file_offset OR is_unique(gracc_id) AND gracc_id = $gracc_id
ORDER BY (file_id, file_offset) <> ($file_id, $file_offset), day IS DISTINCT FROM $day
LIMIT 1;
