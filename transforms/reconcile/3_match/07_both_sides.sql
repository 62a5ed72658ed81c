-- Each cause with the values of its job and of its document.
-- Reads: causes, local, documents
CREATE TABLE both_sides AS
SELECT
    c.* EXCLUDE (cause),
    c.cause AS pair_cause,
    coalesce(
        if(c.cause = 'not_reported', j.skip, NULL),
        c.wrong_name,
        c.why_unpaired,
        'in quarantine: ' || c.quarantine_reason,
        CASE c.hop WHEN 'to_entrypoint' THEN 'cluster to entrypoint' WHEN 'to_gracc' THEN 'entrypoint to GRACC' END
    ) AS note,
    j.day AS job_day,
    coalesce(j.job_id, job_id_in(d.gracc_id)) AS job_id,
    coalesce(d.global_id, j.global_id, j.gracc_id, j.later_run_id, d.gracc_id) AS gracc_id,
    coalesce(j.owner, d.owner) AS owner,
    j.host, j.role, j.skip, j.is_foreign, j.ad_status,
    j.end_ms AS local_end_ms, j.cores AS local_cores, j.wall AS local_wall_seconds,
    j.sent_end_ms, j.sent_gpus, j.sent_cpu, j.vo AS local_vo, j.resource_type AS local_resource_type,
    d.end_ms AS gracc_end_ms, coalesce(d.cores, credited_cores) AS gracc_cores, d.wall AS gracc_wall_seconds,
    d.gpus AS gracc_gpus, d.cpu AS gracc_cpu, d.resource_type AS gracc_resource_type,
    d.probe, d.site, d.vo, d.index_name, d.document_id,
    if(j.role = 'job', core_seconds(j.wall, j.cores), 0) AS job_seconds,
    core_seconds(d.wall, d.cores) AS document_seconds
FROM causes AS c
LEFT JOIN local AS j USING (local_row)
LEFT JOIN documents AS d ON d.rowid = document_row;
