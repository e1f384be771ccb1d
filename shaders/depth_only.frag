// For a pass that wants only the depth, such as a shadow map's. Holes in a texture stay holes.
#include "sandbox/color.glsl"

in vec2 v_uv;
in vec4 v_color;
uniform sampler2D u_texture;
uniform float u_alpha_cutoff;

void main() {
    if (sandbox_image && texture(u_texture, v_uv).a * v_color.a < u_alpha_cutoff) discard;
}
