// From light to what is displayed.
const float KNEE = 0.6;

// Up to KNEE nothing changes; past it, a colour keeps its hue and pales as it brightens.
vec3 tone_mapped(vec3 light) {
    light = clamp(light, 0.0, 6e4);
    float peak = max(max(light.r, light.g), max(light.b, 1e-6));
    float over = max(peak - KNEE, 0.0);
    float shown = peak - over + (1.0 - KNEE) * over / (over + 1.0 - KNEE);
    return mix(light * (shown / peak), vec3(shown), over * over / (over * over + 40.0));
}

vec3 displayed(vec3 light) {
    vec3 encoded = 1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055;
    return mix(12.92 * light, encoded, step(0.0031308, light));
}
