// One texture over the whole frame.
in vec2 v_uv;
uniform sampler2D u_picture;
out vec4 color;

void main() {
    color = vec4(texture(u_picture, v_uv).rgb, 1.0);
}
