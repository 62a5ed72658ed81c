-- Whose jobs GRACC has around one day.
SELECT owner FROM credited_owners WHERE day = $day ORDER BY owner;
