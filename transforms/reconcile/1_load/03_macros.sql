-- The rules that several files share.
-- Reads: usual_probes, users

CREATE MACRO day_of(ms) AS DATE '1970-01-01' + floor(ms / 86400000)::INTEGER;

-- Exact, so that the books balance however many jobs are added up.
CREATE MACRO exact_seconds(seconds) AS least(greatest(coalesce(seconds, 0), -1e14), 1e14)::DECIMAL(18, 3);

CREATE MACRO core_seconds(wall, cores) AS
    exact_seconds(wall)::DECIMAL(28, 3) * least(greatest(coalesce(cores, 0), -1e9), 1e9)::INTEGER;

CREATE MACRO in_period(day) AS day BETWEEN getvariable('first_day') AND getvariable('last_day');

-- Otherwise ids wrap around, and other sites can have the same ones.
CREATE MACRO is_unique(id) AS id LIKE getvariable('rules').unique_ids;

CREATE MACRO job_id_by(rule, id) AS regexp_replace(id, rule.pattern, rule.groups);

CREATE MACRO job_id_in(id) AS job_id_by(getvariable('rules').entrypoint_job_id, job_id_by(getvariable('rules').job_id, id));

-- The part of an id that the history and the probe both have.
CREATE MACRO compared_id(id) AS
    CASE
        WHEN getvariable('rules').match_by_number AND starts_with(id, getvariable('rules').id_prefix)
            THEN getvariable('rules').id_prefix || getvariable('rules').id_separator || job_id_by(getvariable('rules').job_id, id)
        ELSE id
    END;

-- The directory's own name, if it is named after one job. A cluster may mount the spool elsewhere.
CREATE MACRO spooled_dir(path) AS nullif(regexp_extract(path, getvariable('rules').spooled_dirs), '');

CREATE MACRO suspension(start_ms, end_ms, wall) AS
    if(getvariable('rules').wall_omits_suspension, greatest((end_ms - start_ms) / 1000 - wall, 0), 0);

-- An entrypoint's wall time is the cluster's, with or without the time for which the job was suspended.
CREATE MACRO clock_error(sent_wall, wall, suspended) AS
    least(abs(coalesce(sent_wall, 0) - wall), abs(coalesce(sent_wall, 0) - wall - suspended));

-- An origin is how the ids of one schedd, or of one host of a cluster, begin.
CREATE MACRO origin_named(host) AS getvariable('rules').id_prefix || host || getvariable('rules').id_separator;

CREATE MACRO origin_of(id) AS
    CASE WHEN starts_with(id, getvariable('rules').id_prefix) THEN
        origin_named(split_part(id[length(getvariable('rules').id_prefix) + 1:], getvariable('rules').id_separator, 1))
    END;

CREATE MACRO names_a_schedd(id) AS getvariable('rules').unique_ids <> '' AND starts_with(id, getvariable('rules').id_prefix);

CREATE MACRO is_entrypoint_probe(probe) AS starts_with(probe, getvariable('rules').entrypoint_probe);

CREATE MACRO is_access_point_probe(probe) AS starts_with(probe, getvariable('rules').access_point_probe);

-- Whether two records with one id can be the same job.
CREATE MACRO can_be_same(id, start_a, end_a, start_b, end_b) AS
    is_unique(id) OR start_a = start_b OR abs(end_a - end_b) <= 7 * 86400000;

-- Whether a job can stay in its entrypoint's queue after a run that ended so: held, or to be rerun.
CREATE MACRO may_go_on(status, failed_code) AS
    status <> 'completed' AND list_contains(getvariable('rules').final_codes::BIGINT[], failed_code) IS NOT true;

-- The probe adds the little CPU time that a job used on its access point.
CREATE MACRO cpu_leeway(seconds) AS 60 + seconds / 100;

CREATE MACRO is_other_site(credited, own) AS own <> '' AND coalesce(lower(credited) <> lower(own), false);

-- A name that is equal to the ad's never differs, and nor does a token issuer that is not known.
CREATE MACRO is_other_vo(named, credited) AS
    CASE
        WHEN named IS NULL OR lower(named) = lower(credited) OR vo_name(named) IS NULL THEN false
        WHEN credited LIKE '%://%' AND vo_name(credited) IS NULL THEN false
        ELSE vo_name(credited) IS DISTINCT FROM vo_name(named)
    END;

CREATE MACRO probes_are_given() AS EXISTS (FROM usual_probes WHERE is_given);

CREATE MACRO is_outside_users(name) AS
    EXISTS (FROM users) AND NOT EXISTS (FROM users WHERE name GLOB pattern);

-- What must be equal in one round of pairing. Each side has its own `no_start`, so that two
-- unknown starts are not alike.
CREATE MACRO likeness_key(likeness, start_ms, end_ms, cores, wall, no_start) AS
    CASE likeness
        WHEN 'all' THEN (end_ms // 1000, cores, floor(wall))
        WHEN 'end' THEN (end_ms // 1000, 0, 0)
        WHEN 'start' THEN (coalesce(start_ms // 1000, no_start), 0, 0)
        ELSE (0, 0, 0)
    END;
