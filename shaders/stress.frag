// Marbling. Each unit of load folds it once more, at the same cost for every pixel.
in vec2 v_uv;
uniform int u_load;
uniform float u_time;
out vec4 color;

void main() {
    vec2 point = (v_uv - 0.5) * vec2(5.3, 3.0);
    for (int fold = 1; fold <= u_load; fold++) {
        float n = float(fold);
        vec2 saw = abs(fract(0.2 * n * point.yx + 0.04 * u_time + vec2(0.37, 0.61) * n) - 0.5) * 2.0;
        point += (saw * saw * (3.0 - 2.0 * saw) - 0.5) * 1.1 / n;
    }
    float band = abs(fract(0.35 * (point.x + point.y)) - 0.5) * 2.0;
    color = vec4(mix(vec3(0.04, 0.05, 0.14), vec3(0.42, 0.24, 0.52), band * band), 1.0);
}
