-- The probes that count as the source's own.
DELETE FROM probes;

INSERT INTO probes SELECT unnest($probes::VARCHAR[]);
