// A grid that fades into the background, with a pool of light and a shadow in its middle.
in vec3 v_local;
out vec4 color;

const vec3 BACKGROUND = vec3(0.055, 0.065, 0.09);

void main() {
    vec2 place = v_local.xz;
    vec2 to_line = abs(fract(place * 2.0 + 0.5) - 0.5) / fwidth(place * 2.0);
    float line = max(1.0 - min(to_line.x, to_line.y), 0.0);
    float distance = length(place);
    float pool = 1.0 - smoothstep(0.0, 4.5, distance);
    float shadow = mix(0.2, 1.0, smoothstep(0.45, 1.45, distance));
    vec3 surface = mix(vec3(0.17, 0.21, 0.30), vec3(0.33, 0.43, 0.60), line);
    color = vec4(mix(BACKGROUND, surface * shadow, pool), 1.0);
}
