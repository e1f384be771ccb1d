"""The quality levels, and the governor that chooses among them. Standard library only."""
