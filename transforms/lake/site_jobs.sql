-- `jobs`, where work that an entrypoint forwarded to a cluster counts once, at the cluster.
-- `clusters()` has each cluster's entrypoint, and the times of its first and last record.
CREATE VIEW site_jobs AS
SELECT * EXCLUDE (is_forwarded) REPLACE (
    if(is_forwarded, 'forwarded', role) AS role,
    if(is_forwarded, 0, core_hours) AS core_hours,
    if(is_forwarded, 0, allocated_core_hours) AS allocated_core_hours
)
FROM (
    SELECT
        *,
        CASE WHEN routed OR grid_job_id IS NOT NULL OR role = 'routed_source' THEN list_bool_or([
            source = cluster.via
            -- A held job leaves the entrypoint's queue long after it has left the cluster's.
            AND epoch_ms(coalesce(gracc_end_time, end_time)) BETWEEN cluster.first_ms - 3600000 AND cluster.last_ms + 3600000
            AND (role = 'routed_source' OR went_to(cluster.blahp_name, grid_job_id, routed, queue))
            FOR cluster IN clusters()
        ]) END AS is_forwarded
    FROM jobs
);
