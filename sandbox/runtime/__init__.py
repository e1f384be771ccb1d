"""The frame loop, and the scene host that it drives."""
