-- Everyone who has ever had a job in the source, and whether `users` takes them in.
SELECT owner, NOT is_outside_users(owner) FROM (SELECT DISTINCT owner FROM jobs WHERE owner IS NOT NULL);
