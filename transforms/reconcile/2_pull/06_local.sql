-- Adds to each job why GRACC should lack it, which can depend on the probes.
-- Reads: usual_probes, local_rows, credited_owners, behind_entrypoint
CREATE VIEW local AS
SELECT
    *,
    CASE
        WHEN outside_users THEN 'outside users'
        WHEN gracc_skip IS NOT NULL THEN gracc_skip
        WHEN has_no_vo THEN 'a local job with no VO'
    END AS skip,
    -- Such jobs can outnumber the rest many times over, so GRACC is never asked for them by id.
    outside_users OR has_no_vo AS is_foreign
FROM (
    SELECT
        j.*,
        is_outside_users(j.owner) AS outside_users,
        -- An entrypoint's probe holds back a job for which it finds no VO, in the ad or by its owner.
        coalesce(
            NOT routed AND vo IS NULL AND role = 'job' AND credited.owner IS NULL
            AND behind.day IS NOT NULL
            -- An access point's probe on the same schedd sends payloads, with a VO or not.
            AND NOT (resource_type = 'Payload' AND EXISTS (FROM usual_probes WHERE NOT is_entrypoint_probe(probe))),
            false
        ) AS has_no_vo
    FROM local_rows AS j
    LEFT JOIN credited_owners AS credited USING (day, owner)
    LEFT JOIN behind_entrypoint AS behind ON behind.day = j.day AND behind.origin = origin_of(j.gracc_id)
);

-- Whether any job is expected only if GRACC knows its owner.
CREATE VIEW needs_owners AS
SELECT EXISTS (FROM local WHERE has_no_vo AND in_period(day));

-- From and before when GRACC should have dated the period's jobs, or the period itself.
CREATE VIEW expected_ends AS
SELECT
    least(epoch_ms(getvariable('first_day')), min(sent_end_ms) // 86400000 * 86400000),
    greatest(epoch_ms(getvariable('last_day') + 1), (max(sent_end_ms) // 86400000 + 1) * 86400000)
FROM local
WHERE in_period(day) AND skip IS NULL;
