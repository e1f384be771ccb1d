"""Small drawings with a known answer, which tell whether an instrument works on this driver."""
