-- The ids to look up in GRACC on other days too.
SELECT gracc_id FROM unsettled;
