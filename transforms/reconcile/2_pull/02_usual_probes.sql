-- The probes that count as the source's own on every day.
-- Reads: nothing
INSERT INTO usual_probes
SELECT unnest($probes::VARCHAR[]), generate_subscripts($probes::VARCHAR[], 1), $is_given;
