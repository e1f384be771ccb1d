"""Why a frame was slow, and what an ordinary one is spent on."""
