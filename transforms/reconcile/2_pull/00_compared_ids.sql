-- A page of documents, where only the number in an id is compared.
-- Reads: page
SELECT * REPLACE (compared_id(gracc_id) AS gracc_id), gracc_id AS global_id FROM page;
