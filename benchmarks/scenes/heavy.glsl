// A moving disc that costs four times as much as what is around it.
uniform int rounds = 100;

void mainImage(out vec4 color, vec2 place) {
    vec2 point = (2.0 * place - iResolution.xy) / iResolution.y;
    bool is_inside = length(point - vec2(0.5 * sin(iTime), 0.0)) < 0.7;
    float sum = 0.0;
    for (int i = 0; i < (is_inside ? 4 * rounds : rounds); i++) {
        sum += sin(7.0 * point.x + float(i) + sum) * cos(5.0 * point.y - float(i));
    }
    color = vec4(0.6, 0.5, 0.4 + 1e-6 * sum, 1.0);
}
