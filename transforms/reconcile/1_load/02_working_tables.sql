-- The tables that later files fill. Times are epoch milliseconds.
-- Reads: nothing

-- What is being compared, and how far that has come: see Plan in workspace.py.
CREATE TABLE plan AS SELECT unnest($plan);

CREATE TABLE users AS SELECT unnest($users::VARCHAR[]) AS pattern;

CREATE TABLE behind_entrypoint (day DATE, origin VARCHAR);

-- The probes that were given, or that report the source's jobs on many days; the commonest first.
CREATE TABLE usual_probes (probe VARCHAR, place INTEGER, is_given BOOLEAN);

-- Whose jobs GRACC has within a week of each day of the period.
CREATE TABLE credited_owners (day DATE, owner VARCHAR);

-- When each record that could not be read may have been written, and the days that it counts on.
CREATE TABLE unreadable (
    is_reported BOOLEAN, start_ms BIGINT, stop_ms BIGINT, first_day DATE, last_day DATE, records BIGINT, core_hours DOUBLE
);

-- The files that the views leave out.
CREATE TABLE damage (day DATE, file VARCHAR, problem VARCHAR);

CREATE TABLE pairs (local_row BIGINT, document_row BIGINT);

-- `global_id` is the whole GlobalJobId, where `gracc_id` has only the part that is compared.
CREATE TABLE pulled (
    index_name VARCHAR, document_id VARCHAR, gracc_id VARCHAR, probe VARCHAR, owner VARCHAR,
    resource_type VARCHAR, site VARCHAR, vo VARCHAR, quarantine VARCHAR,
    wall DOUBLE, cores DOUBLE, gpus DOUBLE, job_status DOUBLE, cpu DOUBLE,
    start_ms BIGINT, end_ms BIGINT, sent_ms BIGINT, global_id VARCHAR
);

CREATE TABLE quarantined AS FROM pulled;

CREATE TABLE sample_documents AS FROM pulled;

CREATE TABLE summary (day DATE, site VARCHAR, vo VARCHAR, core_hours DOUBLE, probe VARCHAR);

-- Whether GRACC has summaries at all: an export need not.
CREATE TABLE has_summary AS SELECT false AS answer;
