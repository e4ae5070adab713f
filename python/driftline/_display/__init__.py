"""`driftline display`: a detector, its clusters and its tracks on one page."""
