SELECT EXISTS (FROM jobs WHERE day BETWEEN $first_day AND $last_day AND owner = $owner);
