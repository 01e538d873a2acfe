"""What a package compiles, when, and where that is kept."""
