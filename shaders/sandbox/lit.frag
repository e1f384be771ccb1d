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
    // Seen edge-on, one pixel can span the texture a million times, and llvmpipe's anisotropic
    // filter would visit it all. Past a few times, any coordinates give the same average.
    float span = max(length(dFdx(v_uv)), length(dFdy(v_uv)));
    surface *= texel_as_light(texture(u_texture, span < 4.0 ? v_uv : 2.0 * mod(gl_FragCoord.xy, 2.0)));
#endif
#ifdef UNLIT
    color = surface;
#elif defined(FACETED)
    color = vec4(lit(surface.rgb, cross(dFdx(v_world), dFdy(v_world)), v_world), surface.a);
#else
    color = vec4(lit(surface.rgb, v_normal, v_world), surface.a);
#endif
#ifdef TEXTURED
    if (surface.a < 0.02) discard;
#endif
}
