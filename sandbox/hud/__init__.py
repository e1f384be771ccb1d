"""What the HUD says, and how it is drawn."""
