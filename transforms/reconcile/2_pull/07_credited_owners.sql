-- `credited` has whose jobs each probe reported on each day.
-- Reads: day_probes, credited
INSERT INTO credited_owners
SELECT DISTINCT day_probes.day, owner
FROM day_probes
JOIN credited ON credited.probe = day_probes.probe AND abs(credited.day - day_probes.day) <= $days_either_side
WHERE owner IS NOT NULL;
