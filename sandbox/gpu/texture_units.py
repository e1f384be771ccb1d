"""Who uses which texture unit. OpenGL 3.3 has at least 48, and 0 to 31 are the scene's own."""

import moderngl

SCRATCH_UNIT = 32  # moderngl binds a texture here to change it
NODE_UNIT = 33
HUD_UNIT = 34


def sampler_units(ctx: moderngl.Context) -> range:
    """The units for the textures that are set as a shader's uniforms."""
    return range(HUD_UNIT + 1, ctx.info["GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS"])
