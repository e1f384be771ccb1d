// A node's texture and colour, with no light on them.
#include "sandbox/color.glsl"

in vec2 v_uv;
in vec4 v_color;
uniform sampler2D u_texture;
uniform float u_alpha_cutoff;
out vec4 color;

void main() {
    color = texel_as_light(texture(u_texture, v_uv)) * v_color;
    if (sandbox_masked && color.a < u_alpha_cutoff) discard;
}
