-- One name for each VO, however a record spells it: by name, by FQAN or by its token issuer.
-- The issuers are those of OSG's Topology. Any other issuer, like no name at all, gives null.
CREATE MACRO vo_of_issuer(address) AS
    CASE
        WHEN regexp_full_match(address, '(atlas|cms|alice|lhcb)-auth(\.web)?\.cern\.ch')
            THEN split_part(address, '-', 1)
        WHEN regexp_full_match(
            address,
            'scitokens\.org/(ligo|hcc)|cilogon\.org/(dune|fermilab|des|mu2e|sbnd|gm2)'
            || '|(osg-htc\.org/collabs|scicomp\.jlab\.org/scitokens)/(clas12|eic|gluex)'
            || '|chtc\.cs\.wisc\.edu/icecube'
        ) THEN split_part(address, '/', -1)
        WHEN address = 'scitokens.org/osg-connect' THEN 'osg'
        WHEN address = 'chtc.cs.wisc.edu' THEN 'glow'
        WHEN address = 'zeus.phys.uconn.edu' THEN 'gluex'
    END;

CREATE MACRO is_unknown_vo(name) AS lower(name) LIKE 'unknown%' OR lower(trim(name)) IN ('', 'n/a');

CREATE MACRO vo_name(name) AS
    CASE
        WHEN is_unknown_vo(name) THEN NULL
        WHEN name LIKE '%://%' THEN vo_of_issuer(rtrim(split_part(lower(trim(name)), '://', 2), '/'))
        WHEN name LIKE '/%' THEN split_part(lower(name), '/', 2)
        ELSE lower(trim(name))
    END;
