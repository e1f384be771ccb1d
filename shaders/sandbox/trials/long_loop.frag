// Counts the iterations that a loop really makes. The compiler cannot work the count out.
uniform int u_iterations;
out vec4 color;

void main() {
    float count = 0.0;
    for (int i = 0; i < u_iterations + int(gl_FragCoord.x); i++) count += 1.0;
    color = vec4(count);
}
