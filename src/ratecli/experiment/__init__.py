"""What to measure, as frozen, validated data."""
