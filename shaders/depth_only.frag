// For a pass that wants only the depth, such as a shadow map's. It leaves out what the picture does.
#include "sandbox/color.glsl"

in vec2 v_uv;
in vec4 sandbox_base;
in vec4 sandbox_tint;
uniform sampler2D u_texture;
uniform float u_alpha_cutoff;

void main() {
    float alpha = sandbox_base.a * (sandbox_image ? texture(u_texture, v_uv).a : 1.0);
    if (alpha < u_alpha_cutoff || sandbox_tint.a == 0.0) discard;
}
