#include "lighting.glsl"

in vec3 v_world;
in vec3 v_normal;
in vec2 v_uv;
in vec4 v_color;
uniform sampler2D u_texture;
out vec4 color;

void main() {
    vec4 surface = v_color;
#ifdef TEXTURED
    surface *= texture(u_texture, v_uv);
#endif
    color = vec4(lit(surface.rgb, v_normal, v_world), surface.a);
#ifdef TEXTURED
    if (surface.a < 0.02) discard;
#endif
}
