// One triangle that covers the target, at the far plane. Returns 0 to 1 across the picture.
vec2 cover() {
    vec2 uv = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;
    gl_Position = vec4(uv * 2.0 - 1.0, 1.0, 1.0);
    return uv;
}
