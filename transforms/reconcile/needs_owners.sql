-- Whether any job is expected only if GRACC knows its owner.
SELECT EXISTS (FROM local WHERE has_no_vo AND day BETWEEN $first_day AND $last_day);
