-- For site_jobs.sql: the clusters behind entrypoints, as they are now.
SET VARIABLE clusters = $clusters;

CREATE MACRO clusters() AS getvariable('clusters');
