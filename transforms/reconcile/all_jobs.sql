-- For totals, the jobs are only added up, so they need not be held.
CREATE VIEW local_rows AS FROM records;
