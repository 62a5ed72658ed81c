-- The period's records, with their real names, and with the columns of the lake only.
CREATE VIEW named AS SELECT * EXCLUDE (local_day) FROM period_records;
