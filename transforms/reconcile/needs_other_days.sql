-- Whether any document is left that a job on another day might claim.
SELECT EXISTS (FROM unsettled WHERE gracc_id IN (SELECT gracc_id FROM pulled));
