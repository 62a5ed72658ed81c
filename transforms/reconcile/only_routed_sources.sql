-- True of an entrypoint in front of HTCondor, whose jobs really ran under another schedd.
SELECT
    CASE
        WHEN EXISTS (FROM jobs WHERE role = 'job' AND gracc_skip IS NULL) THEN false
        ELSE EXISTS (FROM jobs WHERE role = 'routed_source')
    END;
