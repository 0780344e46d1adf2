"""What every subject shares: studies, jobs, their execution, and the analysis of results."""
