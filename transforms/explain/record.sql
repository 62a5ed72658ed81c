-- One job, with what its probe should have sent.
FROM local WHERE day IS NOT DISTINCT FROM $day AND file = $file AND file_offset = $file_offset
    AND (is_via OR gracc_id IS NOT DISTINCT FROM $gracc_id);
