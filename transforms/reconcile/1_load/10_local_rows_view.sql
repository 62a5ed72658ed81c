-- In place of local_rows.sql, for totals: the jobs are only added up, so they need not be held.
-- Reads: records
CREATE VIEW local_rows AS FROM records;
