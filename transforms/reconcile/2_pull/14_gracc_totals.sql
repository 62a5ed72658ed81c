-- GRACC's side, where only totals are compared. `hourly` has its sums for each hour.
-- Reads: hourly, corrected_sites, summary_names
CREATE TABLE gracc_hours AS
SELECT *, is_other_site(site, $site) AND is_site_corrected IS NULL AS loses_site
FROM (SELECT day_of(hour_ms) AS day, * FROM hourly)
LEFT JOIN corrected_sites USING (day, probe, site);

CREATE TABLE raw_hours AS
SELECT day, probe, sum(core_hours) AS hours, 0 AS just_sent, sum(if(loses_site, core_hours, 0)) AS elsewhere, hours AS ours
FROM gracc_hours
GROUP BY day, probe;

UPDATE day_probes SET is_active = true WHERE (day, probe) IN (SELECT (day, probe) FROM gracc_hours);

CREATE TABLE gracc_totals AS
SELECT
    day,
    sum(jobs) AS jobs,
    sum(wall_seconds) AS wall_seconds,
    sum(core_hours) AS core_hours,
    min(first_end_ms) AS first_end_ms,
    max(last_end_ms) AS last_end_ms,
    sum(if(loses_site, jobs, 0)) AS other_site_jobs,
    sum(if(loses_site, core_hours, 0)) AS other_site_hours,
    sum(coreless_jobs) AS coreless_jobs,
    sum(if(is_unknown_vo(vo) AND has_unknown_vo IS NOT false, jobs, 0)) AS unknown_vo
FROM gracc_hours
LEFT JOIN summary_names USING (day, probe)
GROUP BY day;

CREATE VIEW raw_vo_hours AS SELECT day, probe, vo, core_hours AS hours FROM gracc_hours;
