// Dear ImGui's triangles.
#ifdef VERTEX_SHADER
in vec2 in_position;  // from the top left, in the units of u_area
in vec2 in_uv;
in vec4 in_color;
uniform vec2 u_area;
out vec2 v_uv;
out vec4 v_color;

void main() {
    v_uv = in_uv;
    v_color = in_color;
    gl_Position = vec4((in_position / u_area * 2.0 - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
#else
in vec2 v_uv;
in vec4 v_color;
uniform sampler2D u_atlas;
out vec4 color;

void main() {
    color = v_color * texture(u_atlas, v_uv);
}
#endif
