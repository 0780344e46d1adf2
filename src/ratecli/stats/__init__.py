"""From measurements to exponents. Nothing here knows what a network is."""
