// For effects and shader files, with the varyings that glslViewer gives its quad.
#include "cover.glsl"

out vec2 v_texcoord;
out vec2 v_uv;
out vec4 v_position;
out vec4 v_color;
out vec3 v_normal;

#ifdef SAMPLED
uniform vec2 sandbox_size, sandbox_jitter;
#endif

void main() {
    v_uv = cover();
#ifdef SAMPLED
    v_uv += sandbox_jitter / sandbox_size;
#endif
    v_texcoord = v_uv;
    v_position = vec4(v_uv * 2.0 - 1.0, 0.0, 1.0);
    v_color = vec4(1.0);
    v_normal = vec3(0.0, 0.0, 1.0);
}
