"""Tables and listings that several commands print."""
