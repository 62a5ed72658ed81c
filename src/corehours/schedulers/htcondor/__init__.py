"""HTCondor job ads, in every form that HTCondor writes them."""
