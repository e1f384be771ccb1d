// For vertex shaders of nodes: the attributes, and place(), which fills in the usual outputs.
in vec3 in_position;
in vec3 in_normal;
in vec2 in_uv;
in vec4 in_color;

// One for each instance of add_many. A single node is one instance that changes nothing.
in vec3 in_offset;
in vec3 in_scale;
in vec3 in_axis;
in float in_angle;
in vec4 in_tint;

uniform mat4 u_model;
uniform mat4 u_view_projection;
uniform vec4 u_color;

out vec3 v_world;
out vec3 v_local;
out vec3 v_normal;
out vec2 v_uv;
out vec4 v_color;

vec3 spun(vec3 point) {
    vec3 axis = normalize(in_axis);
    float angle = radians(in_angle);
    return mix(dot(axis, point) * axis, point, cos(angle)) + cross(axis, point) * sin(angle);
}

void place(vec3 position, vec3 normal) {
    // Normals go through cofactors, which stay right under an uneven scale.
    mat3 m = mat3(u_model);
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    vec3 turned = cofactors * spun(normal * in_scale.yzx * in_scale.zxy);
    v_normal = turned / max(length(turned), 1e-30);
    v_world = (u_model * vec4(spun(position * in_scale) + in_offset, 1.0)).xyz;
    v_local = position;
    v_uv = in_uv;
    v_color = in_color * in_tint * u_color;
    gl_Position = u_view_projection * vec4(v_world, 1.0);
}
