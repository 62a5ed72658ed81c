-- Whether any document has a name that the summary would have to correct.
SELECT EXISTS (FROM documents WHERE is_other_site(site, $site)) OR EXISTS (
    FROM documents AS d JOIN local_rows AS j USING (gracc_id) WHERE is_other_vo(j.vo, d.vo)
);
