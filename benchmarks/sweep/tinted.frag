uniform float tint;
out vec4 color;

void main() {
    color = vec4(tint, 0.5, 0.5, 1.0);
}
