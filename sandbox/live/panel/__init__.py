"""The panel on F2. Nothing here is imported until it is first shown."""
