"""Rewrites that make a fragment shader report on itself, through outputs of ours."""
