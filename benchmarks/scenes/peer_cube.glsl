#ifdef VERTEX_SHADER
uniform float angle;
in vec3 corner;
out vec3 shade;

void main() {
    vec2 turned = mat2(cos(angle), -sin(angle), sin(angle), cos(angle)) * corner.xz;
    float depth = 6.0 - turned.y;
    shade = corner * 0.5 + 0.5;
    gl_Position = vec4(turned.x * 1.81, corner.y * 2.41, 1.002 * depth - 0.2, depth);
}
#else
in vec3 shade;
out vec4 color;

void main() {
    color = vec4(shade, 1.0);
}
#endif
