-- The days on which each schedd stands behind an entrypoint: such a probe is among the day's, and the
-- schedd has grid jobs within a week. In a longer lull, the main probe and the sample decide.
-- Reads: jobs, day_probes, sample_documents, usual_probes, sample
INSERT INTO behind_entrypoint
WITH grid_days AS (
    SELECT DISTINCT origin_of(gracc_id) AS origin, day, routed AND vo IS NOT NULL AS has_pilots FROM jobs
    WHERE day BETWEEN $first_day - $days_either_side AND $last_day + $days_either_side AND (routed OR vo IS NOT NULL)
),
found AS (
    SELECT p.day, origin
    FROM day_probes AS p
    JOIN grid_days ON abs(grid_days.day - p.day) <= $days_either_side
    -- Older probes have one name on entrypoints and access points.
    WHERE is_entrypoint_probe(probe) OR has_pilots AND NOT is_access_point_probe(probe)
    UNION
    SELECT day, origin_of(gracc_id) FROM day_probes, sample WHERE is_entrypoint_probe(probe) AND is_main AND is_grid_job
),
-- A source can hold an access point too, which only a probe of another kind reports.
access_points AS (
    SELECT origin_of(gracc_id) AS origin FROM sample_documents
    GROUP BY ALL
    HAVING bool_and(NOT is_entrypoint_probe(probe)) AND bool_or(is_access_point_probe(probe))
    UNION
    SELECT origin_named(split_part(probe, ':', 2)) FROM usual_probes
    WHERE is_given AND is_access_point_probe(probe)
        AND split_part(probe, ':', 2) NOT IN (SELECT split_part(probe, ':', 2) FROM usual_probes WHERE is_entrypoint_probe(probe))
)
FROM found ANTI JOIN access_points USING (origin);
