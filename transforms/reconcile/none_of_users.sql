-- Whether `users` leaves out every job of the period.
SELECT coalesce(bool_and(is_outside_users(owner)), false) FROM (SELECT DISTINCT owner FROM jobs WHERE day BETWEEN $first_day AND $last_day);
