in vec2 v_uv;
uniform sampler2D u_frame;
out vec4 color;

void main() {
    color = texture(u_frame, v_uv);
}
