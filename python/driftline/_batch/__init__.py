"""`driftline batch`: runs `reco` over many files on Dask. docs/farm.md describes it."""
