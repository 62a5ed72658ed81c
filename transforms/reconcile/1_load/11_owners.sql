-- What shows that the config does not fit the source: whose jobs it has, and whether `users` takes them in.
-- Reads: jobs
CREATE VIEW period_owners AS
SELECT owner, NOT is_outside_users(owner) AS is_in_users FROM (SELECT DISTINCT owner FROM jobs WHERE in_period(day));

CREATE VIEW all_owners AS
SELECT owner, NOT is_outside_users(owner) AS is_in_users FROM (SELECT DISTINCT owner FROM jobs WHERE owner IS NOT NULL);

-- True of an entrypoint whose jobs really ran under another schedd.
CREATE VIEW has_only_routed_sources AS
SELECT
    CASE
        WHEN EXISTS (FROM jobs WHERE role = 'job' AND gracc_skip IS NULL) THEN false
        ELSE EXISTS (FROM jobs WHERE role = 'routed_source')
    END;
