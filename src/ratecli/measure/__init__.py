"""One job to its rows: sample, train, select, and integrate the error."""
