// The default look, with the sun where u_light is and the shadows that u_shadow holds.
#include "sandbox/lighting.glsl"
#include "sandbox/shadow.glsl"

in vec3 v_world;
in vec3 v_normal;
in vec2 v_uv;
in vec4 v_color;
uniform sampler2D u_texture;
uniform float u_alpha_cutoff;
out vec4 color;

void main() {
    vec4 surface = v_color * texel_as_light(texture(u_texture, v_uv));
    color = vec4(lit(surface.rgb, v_normal, v_world, to_light(), sunlit(v_world, v_normal)), surface.a);
    if ((sandbox_image || sandbox_masked) && surface.a < u_alpha_cutoff) discard;
}
