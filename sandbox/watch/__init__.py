"""The HUD and the causes of hitches for a program that has a loop of its own."""
