-- What every report reads. Times of day, days and weeks are in the zone that was asked for.
SET VARIABLE zone = $zone;
SET VARIABLE first_day = $first_day::DATE;
SET VARIABLE last_day = $last_day::DATE;
SET VARIABLE excluded = $excluded::VARCHAR;

-- DuckDB cannot tell that task lines are few, and would hold all the jobs in memory to join them.
SET disabled_optimizers = 'build_side_probe_side';

CREATE MACRO wall_clock(moment) AS
    if(getvariable('zone') = 'UTC', make_timestamp(epoch_us(moment)), timezone(getvariable('zone'), moment));

CREATE MACRO in_period(local_day) AS
    getvariable('first_day') IS NULL OR local_day BETWEEN getvariable('first_day') AND getvariable('last_day');

-- Never NaN or infinite: a share of nothing is unknown.
CREATE MACRO ratio(part, whole) AS if(whole > 0, part / whole, NULL);

CREATE MACRO week_of(local_day) AS strftime(local_day, '%GW%V');

-- Records that may have run in the period, whenever they ended. `day` is in UTC, and prunes files.
CREATE VIEW records_since AS
SELECT *, if(getvariable('zone') = 'UTC', day, wall_clock(coalesce(end_time, submit_time))::DATE) AS local_day
FROM site_jobs
WHERE (getvariable('first_day') IS NULL OR day >= getvariable('first_day') - 31)
    AND (getvariable('excluded') IS NULL OR NOT regexp_full_match(coalesce(owner, ''), getvariable('excluded')));

CREATE VIEW period_records AS
FROM records_since
WHERE (getvariable('first_day') IS NULL OR day BETWEEN getvariable('first_day') - 1 AND getvariable('last_day') + 1)
    AND in_period(local_day);

-- All that users submitted, though a routed job's source only repeats the routed job.
CREATE VIEW period_submissions AS
SELECT
    *,
    status IN ('removed', 'failed') OR status = 'completed' AND (exit_code <> 0 OR exit_signal IS NOT NULL) IS TRUE AS has_failed
FROM period_records
WHERE role IN ('job', 'routed_source');

CREATE VIEW period_jobs AS FROM period_submissions WHERE role = 'job';
