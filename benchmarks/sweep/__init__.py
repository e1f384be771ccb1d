"""Every feature, small and large, through each way in, beside the same work without us."""
