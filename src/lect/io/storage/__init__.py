"""What lect itself stores: model files, databases, profiles and ARPA files."""
