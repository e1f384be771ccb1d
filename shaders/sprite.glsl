// A sprite in screen space. Its offset's x and y wrap at the edges; z sets its wingbeat's phase.
#ifdef VERTEX_SHADER
#include "sandbox/mesh.glsl"
uniform vec2 u_resolution;
uniform float u_time;

const float POSES = 8.0;

void main() {
    float size = 0.03 + 0.012 * in_offset.z;
    vec2 centre = (mod(in_offset.xy + 1.0, 2.0) - 1.0) * 1.06;
    vec2 corner = spun(in_position).xy * size * vec2(u_resolution.y / u_resolution.x, 1.0);
    float pose = floor(mod(u_time * 14.0 + in_offset.z * 97.0, POSES));
    v_uv = (in_position.xy * 0.5 + 0.5 + vec2(pose, 0.0)) / vec2(POSES, 1.0);
    v_color = vec4(in_tint.rgb * (0.75 + 0.3 * in_offset.z), 1.0);
    gl_Position = vec4(centre + corner, -1e-6 * float(gl_InstanceID), 1.0);
}
#else
#include "unlit.frag"
#endif
