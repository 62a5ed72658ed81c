"""Questions to the lake: the reports of transforms/reports, and exports."""
