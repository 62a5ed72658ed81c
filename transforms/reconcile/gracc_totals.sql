-- GRACC's side of each day, where only totals are compared.
CREATE TABLE gracc_totals AS
SELECT unnest(
    $days::STRUCT(day DATE, jobs BIGINT, wall_seconds DOUBLE, core_hours DOUBLE, first_end_ms BIGINT, last_end_ms BIGINT)[],
    recursive := true
);
