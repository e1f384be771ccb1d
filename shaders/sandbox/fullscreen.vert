// For effects and shader files, with the varyings that glslViewer gives its quad.
#include "cover.glsl"

out vec2 v_texcoord;
out vec2 v_uv;
out vec4 v_position;
out vec4 v_color;
out vec3 v_normal;

void main() {
    v_uv = v_texcoord = cover();
    v_position = vec4(v_uv * 2.0 - 1.0, 0.0, 1.0);
    v_color = vec4(1.0);
    v_normal = vec3(0.0, 0.0, 1.0);
}
