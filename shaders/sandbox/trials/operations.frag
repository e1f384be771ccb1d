// Repeats one kind of operation, each time with a multiplication and an addition.
uniform int u_kind, u_iterations;
out vec4 color;

#define REPEAT(step) for (int i = 0; i < u_iterations; i++) v = (step) * 0.7 + 0.6

void main() {
    vec4 v = 1.0 + gl_FragCoord.xyxy * vec4(0.001, 0.002, 0.003, 0.004);
    vec4 w = 0.5 * v;
    if (u_kind == 0) REPEAT(v);
    else if (u_kind == 1) REPEAT(w / v);
    else if (u_kind == 2) REPEAT(sqrt(v));
    else if (u_kind == 3) REPEAT(sin(v));
    else REPEAT(pow(v, w));
    color = v;
}
