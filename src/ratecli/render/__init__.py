"""An analysis as text, JSON, CSV, Markdown, LaTeX and figures."""
