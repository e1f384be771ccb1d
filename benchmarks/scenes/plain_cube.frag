in vec3 v_local;
out vec4 color;

void main() {
    color = vec4(v_local * 0.5 + 0.5, 1.0);
}
