-- The days that totals cannot settle: in some hour, GRACC's sums are not exactly those expected, or
-- hold something that a check job by job would remark on. The sum of the end times keeps a lost job
-- and a doubled one of the same size from cancelling.
-- Reads: local, usual_probes, gracc_hours
WITH
    expected AS (
        SELECT
            sent_end_ms - sent_end_ms % 3600000 AS hour_ms,
            resource_type,
            coalesce(sent_gpus, 0)::DOUBLE AS gpus,
            vo,
            day AS job_day,
            count(*) AS jobs,
            sum(core_seconds(sent_wall, sent_cores))::DOUBLE AS seconds,
            sum(sent_end_ms % 3600000)::DOUBLE AS ends,
            coalesce(sum(sent_cpu), 0) AS least_cpu,
            coalesce(sum(cpu), 0) AS most_cpu
        FROM local
        WHERE skip IS NULL AND role <> 'task'
            AND (sent_end_ms >= $start_ms AND sent_end_ms < $stop_ms OR day BETWEEN $first_day AND $last_day)
        GROUP BY ALL
    ),
    differences AS (
        SELECT
            hour_ms, resource_type, gpus, vo_name(vo) AS vo, -jobs AS jobs, -seconds AS seconds, -ends AS ends,
            least_cpu, most_cpu, 0 AS cpu, false AS is_odd
        FROM expected
        UNION ALL
        SELECT
            hour_ms, resource_type, coalesce(gpus, 0), vo_name(vo), jobs, core_hours * 3600,
            end_sum_ms - hour_ms::DOUBLE * jobs, 0, 0, cpu_seconds,
            is_other_site(site, $site) OR is_unknown_vo(vo) IS TRUE OR coreless_jobs > 0
                OR (probe IN (SELECT probe FROM usual_probes)) IS NOT true
        FROM gracc_hours
    ),
    hours AS (
        SELECT hour_ms FROM differences
        GROUP BY hour_ms, resource_type, gpus
        HAVING sum(jobs) <> 0 OR abs(sum(seconds)) > 0.02 OR abs(sum(ends)) > 500 OR bool_or(is_odd)
            OR sum(cpu) > 0 AND (
                sum(cpu) < sum(least_cpu) - cpu_leeway(0) OR sum(cpu) > sum(most_cpu) + cpu_leeway(sum(most_cpu))
            )
        UNION
        SELECT hour_ms FROM differences WHERE vo IS NOT NULL GROUP BY hour_ms, vo
        HAVING min(jobs) < 0 AND (sum(jobs) <> 0 OR abs(sum(seconds)) > 0.02 OR abs(sum(ends)) > 500)
    )
SELECT day_of(hour_ms) FROM hours WHERE hour_ms IS NOT NULL
UNION
SELECT job_day FROM expected SEMI JOIN hours ON hours.hour_ms IS NOT DISTINCT FROM expected.hour_ms;
