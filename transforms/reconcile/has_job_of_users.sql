-- Whether `users` takes in any job of the period. If not, the whole source has to be looked at.
SELECT EXISTS (
    FROM (SELECT DISTINCT owner FROM jobs WHERE day BETWEEN $first_day AND $last_day)
    WHERE NOT is_outside_users(owner)
);
