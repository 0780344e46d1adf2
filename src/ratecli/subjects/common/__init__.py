"""What trained and constructed networks share: their setting, theory and checks."""
