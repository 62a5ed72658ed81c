-- The working tables of one source's reconciliation. Times are epoch milliseconds.

CREATE MACRO day_of(ms) AS DATE '1970-01-01' + floor(ms / 86400000)::INTEGER;

-- Exact, so that the books balance however many jobs are added up.
CREATE MACRO exact_seconds(seconds) AS least(greatest(coalesce(seconds, 0), -1e14), 1e14)::DECIMAL(18, 3);

CREATE MACRO core_seconds(wall, cores) AS
    exact_seconds(wall)::DECIMAL(28, 3) * least(greatest(coalesce(cores, 0), -1e9), 1e9)::INTEGER;

-- Grid Engine's ids wrap around, and other sites can have the same ones.
CREATE MACRO is_unique(id) AS id LIKE 'condor.%#%#%';

CREATE MACRO job_id_in(id) AS
    regexp_replace(id, '^condor\..*#(\d+\.\d+)(?:#.*)?$|^SGE:.*:(\d+)(?:\.0|(\.\d+))$', '\1\2\3');

-- How the ids of one schedd, or of one Grid Engine host, begin.
CREATE MACRO origin_of(id) AS
    CASE
        WHEN starts_with(id, 'SGE:') THEN 'SGE:' || split_part(id, ':', 2) || ':'
        WHEN contains(id, '#') THEN split_part(id, '#', 1) || '#'
    END;

-- Whether two records with one id can be the same job.
CREATE MACRO can_be_same(id, start_a, end_a, start_b, end_b) AS
    is_unique(id) OR start_a = start_b OR abs(end_a - end_b) <= 7 * 86400000;

-- The probe adds the little CPU time that a job used on its access point.
CREATE MACRO cpu_leeway(seconds) AS 60 + seconds / 100;

CREATE TABLE users AS SELECT unnest($users::VARCHAR[]) AS pattern;

CREATE MACRO is_other_site(credited, own) AS own <> '' AND coalesce(lower(credited) <> lower(own), false);

-- A name that is equal to the ad's never differs, and nor does a token issuer that is not known.
CREATE MACRO is_other_vo(named, credited) AS
    CASE
        WHEN named IS NULL OR lower(named) = lower(credited) OR vo_name(named) IS NULL THEN false
        WHEN credited LIKE '%://%' AND vo_name(credited) IS NULL THEN false
        ELSE vo_name(credited) IS DISTINCT FROM vo_name(named)
    END;

CREATE TABLE behind_entrypoint (day DATE, origin VARCHAR);

-- The probes that were given, or that report the source's jobs on many days; the commonest first.
CREATE TABLE usual_probes (probe VARCHAR, place INTEGER, is_given BOOLEAN);

CREATE MACRO probes_are_given() AS EXISTS (FROM usual_probes WHERE is_given);

-- Whose jobs GRACC has within a week of each day of the period.
CREATE TABLE credited_owners (day DATE, owner VARCHAR);

-- When each record that could not be read may have been written, and the days that it counts on.
CREATE TABLE unreadable (start_ms BIGINT, stop_ms BIGINT, first_day DATE, last_day DATE, records BIGINT, core_hours DOUBLE);

-- The files that the views leave out.
CREATE TABLE damage (day DATE, file VARCHAR, problem VARCHAR);

CREATE TABLE pairs (local_row BIGINT, document_row BIGINT);

CREATE TABLE pulled (
    index_name VARCHAR, document_id VARCHAR, gracc_id VARCHAR, probe VARCHAR, owner VARCHAR,
    resource_type VARCHAR, site VARCHAR, vo VARCHAR, quarantine VARCHAR,
    wall DOUBLE, cores DOUBLE, gpus DOUBLE, job_status DOUBLE, cpu DOUBLE,
    start_ms BIGINT, end_ms BIGINT, sent_ms BIGINT
);

CREATE TABLE quarantined AS FROM pulled;

CREATE TABLE sample_documents AS FROM pulled;

CREATE TABLE summary (day DATE, site VARCHAR, vo VARCHAR, core_hours DOUBLE, probe VARCHAR);

-- Whether GRACC has summaries at all: an export need not.
CREATE TABLE has_summary AS SELECT false AS answer;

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
