// For post effects: from the frame's depth back to the world. It needs no setting up.
uniform sampler2D u_depth;
uniform mat4 u_view;
uniform mat4 u_projection;

// What is seen at uv, in the camera's space. The background is at the far plane.
vec3 view_position(vec2 uv) {
    vec3 clip = vec3(uv, texture(u_depth, uv).r) * 2.0 - 1.0;
    mat4 p = u_projection;
    float z = (p[3][2] - clip.z * p[3][3]) / (clip.z * p[2][3] - p[2][2]);
    return vec3(clip.xy * (z * p[2][3] + p[3][3]) / vec2(p[0][0], p[1][1]), z);
}

vec3 world_position(vec2 uv) {
    return (view_position(uv) - u_view[3].xyz) * mat3(u_view);
}
