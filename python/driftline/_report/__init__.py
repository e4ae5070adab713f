"""`driftline report`: tracks files to histograms that add up, and those to figures."""
