// For vertex shaders of nodes: the attributes, and place(), which fills in the usual outputs.
#include "color.glsl"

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

// While nodes that look alike are drawn together, each is an instance, and these stand for u_model.
uniform bool sandbox_nodes;
in vec3 sandbox_basis_x;
in vec3 sandbox_basis_y;
in vec3 sandbox_basis_z;

// For points and lines. x is the target's pixels along one of the picture's, less 1. y is 2 for
// points and 1 for lines if they fade where they cover whole pixels of a coarser target.
uniform vec2 sandbox_thin;

uniform float u_point_size = 3.0;
uniform mat4 u_model;
uniform mat4 u_view_projection;
uniform vec4 u_color;

out vec3 v_world;
out vec3 v_local;
out vec3 v_normal;
out vec2 v_uv;
out vec4 v_color;

// For material.glsl.
in vec2 sandbox_second_uv;
in vec4 sandbox_in_tangent;
out vec4 sandbox_tangent;
out vec4 sandbox_base;
out vec4 sandbox_tint;
out vec4 sandbox_uvs;

vec3 spun(vec3 point) {
    vec3 axis = normalize(in_axis);
    float angle = radians(in_angle);
    return mix(dot(axis, point) * axis, point, cos(angle)) + cross(axis, point) * sin(angle);
}

void place(vec3 position, vec3 normal) {
    mat3 m = sandbox_nodes ? mat3(sandbox_basis_x, sandbox_basis_y, sandbox_basis_z) : mat3(u_model);
    vec3 offset = sandbox_nodes ? in_offset : (u_model * vec4(in_offset, 1.0)).xyz;
    // Normals go through cofactors, which stay right under an uneven scale, but not in a mirror.
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    vec3 turned = cofactors * spun(normal * in_scale.yzx * in_scale.zxy);
    bool mirrored = dot(m[0], cofactors[0]) * in_scale.x * in_scale.y * in_scale.z < 0.0;
    v_normal = turned * ((mirrored ? -1.0 : 1.0) / max(length(turned), 1e-30));
    v_world = m * spun(position * in_scale) + offset;
    v_local = position;
    v_uv = in_uv;
    v_color = in_color * in_tint * u_color;
    v_color.rgb = as_light(v_color.rgb);
    sandbox_base = vec4(sandbox_linear(in_color.rgb), in_color.a);
    sandbox_tint = in_tint * u_color;
    float peak = max(1.0, max(sandbox_tint.r, max(sandbox_tint.g, sandbox_tint.b)));
    sandbox_tint.rgb = peak * sandbox_linear(sandbox_tint.rgb / peak);
    sandbox_uvs = vec4(in_uv, sandbox_second_uv);
    vec3 along = m * spun(sandbox_in_tangent.xyz * in_scale);
    sandbox_tangent = vec4(along / max(length(along), 1e-30), mirrored ? -sandbox_in_tangent.w : sandbox_in_tangent.w);
    float size = (sandbox_thin.y == 1.0 ? 1.0 : u_point_size) * (1.0 + sandbox_thin.x);
    gl_PointSize = size;
    if (sandbox_thin.y > 0.0) {
        gl_PointSize = max(ceil(size), 1.0);
        float cover = size / max(ceil(size), 1.0);
        v_color.a *= sandbox_thin.y == 2.0 ? cover * cover : cover;
    }
    gl_Position = u_view_projection * vec4(v_world, 1.0);
}
