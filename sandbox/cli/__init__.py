"""Arguments and printing. Everything heavy is imported late."""
