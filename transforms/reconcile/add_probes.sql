-- Adds probes that count as the source's own. All of a main probe's documents are its business.
INSERT INTO probes SELECT unnest($probes::VARCHAR[]), $is_main;
