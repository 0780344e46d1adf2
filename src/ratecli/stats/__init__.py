"""From measurements to exponents. Diagnoses of training are elsewhere, in subjects/checks."""
