"""Following each draw through the pipeline, to find where it is lost."""
