// Reads the shader clock around two loops, of which the second does three times the work.
uniform int u_iterations;
out vec4 color;

float work(float value, int iterations) {
    for (int i = 0; i < iterations + int(gl_FragCoord.x == -9.0); i++) value = sin(value * 1.7 + 0.3);
    return value;
}

void main() {
    uvec2 first = clock2x32ARB();
    // Each loop depends on the reading before it, so the compiler must keep their order.
    float value = work(gl_FragCoord.x + float(first.x & 1u), u_iterations);
    uvec2 second = clock2x32ARB();
    value = work(value + float(second.x & 1u), 3 * u_iterations);
    uvec2 third = clock2x32ARB();
    float highest = third.y == 0u ? float(third.x) : 4294967295.0;
    color = vec4(second.x - first.x, third.x - second.x, highest, value);
}
