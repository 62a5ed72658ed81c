-- The ids to look up in GRACC on every day.
SELECT gracc_id FROM unsettled;
