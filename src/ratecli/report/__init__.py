"""Results as text, JSON, CSV and figures. Each function returns its output, and none prints."""
