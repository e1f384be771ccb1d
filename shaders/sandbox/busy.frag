// Work that no compiler can skip, for checking the GPU's timers.
uniform int u_rounds;
out vec4 color;

void main() {
    vec2 value = gl_FragCoord.xy;
    for (int i = 0; i < u_rounds; i++) value = sin(value.yx * 1.7 + 0.3);
    color = vec4(value, 0.0, 1.0);
}
