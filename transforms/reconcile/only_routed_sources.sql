-- True of an entrypoint in front of HTCondor, whose jobs really ran under another schedd.
SELECT
    EXISTS (FROM local_rows WHERE role = 'routed_source')
    AND NOT EXISTS (FROM jobs WHERE role = 'job' AND gracc_skip IS NULL);
