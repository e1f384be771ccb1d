// The vertex shader of a lone fragment shader: it serves both nodes and Shader.draw().
#include "mesh.glsl"
#include "cover.glsl"

uniform bool sandbox_mesh;

void main() {
    if (sandbox_mesh) {
        place(in_position, in_normal);
    } else {
        v_uv = cover();
        v_world = v_local = vec3(v_uv * 2.0 - 1.0, 0.0);
        v_normal = vec3(0.0, 0.0, 1.0);
        v_color = vec4(1.0);
    }
}
