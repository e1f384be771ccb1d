// For a sky's fragment shader: v_direction is the way that each pixel looks, in the world.
#include "cover.glsl"

uniform mat4 u_view;
uniform mat4 u_projection;
out vec3 v_direction;  // not of length 1
out vec2 v_uv;

void main() {
    v_uv = cover();
    // An orthographic camera looks one way everywhere.
    vec2 aside = -u_projection[2][3] * (gl_Position.xy + u_projection[2].xy) / vec2(u_projection[0][0], u_projection[1][1]);
    v_direction = vec3(aside, -1.0) * mat3(u_view);
}
