-- Adds to each job why GRACC should lack it, which can depend on the probes.
CREATE VIEW local AS
SELECT
    *,
    CASE
        WHEN outside_users THEN 'outside users'
        WHEN gracc_skip IS NOT NULL THEN gracc_skip
        WHEN not_routed THEN 'not routed'
    END AS skip,
    -- Such jobs can outnumber the rest many times over, so GRACC is never asked for them by id.
    outside_users OR not_routed AS is_foreign
FROM (
    SELECT
        *,
        is_outside_users(owner) AS outside_users,
        coalesce(
            NOT routed AND role = 'job' AND (SELECT bool_and(probe LIKE 'htcondor-ce:%') FROM probes),
            false
        ) AS not_routed
    FROM local_rows
);
