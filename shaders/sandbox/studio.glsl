// The light that glTF materials stand in: the scene's lights and sky or, where it has none, a sun
// and a room for metal to mirror.
#include "lighting.glsl"

// A soft round lamp, as a mirror of that roughness shows it: wider, and as much dimmer.
float lamp(vec3 direction, vec3 centre, float size, float blur) {
    float width = size + blur;
    return size / (size + 1.6 * blur) * smoothstep(1.0 - width, 1.0 - 0.6 * size, dot(direction, centre));
}

vec3 room(vec3 direction, float roughness) {
#if defined(SANDBOX_SKY)
    return sandbox_sky(direction, roughness);
#elif defined(SANDBOX_LIGHTS)
    return sandbox_ambient(direction);
#else
    float blur = 1.2 * roughness * roughness;
    float above = smoothstep(-0.02 - blur, 0.02 + blur, direction.y + 0.1);
    vec3 sky = mix(vec3(0.36, 0.36, 0.38), vec3(0.2, 0.25, 0.34), max(direction.y, 0.0));
    vec3 ground = mix(vec3(0.04), vec3(0.17, 0.15, 0.13), max(-direction.y, blur / 2.0));
    vec3 lamps = vec3(3.0, 3.1, 3.3) * lamp(direction, vec3(-0.8, 0.36, 0.48), 0.05, blur)
        + vec3(3.0, 2.7, 2.3) * lamp(direction, vec3(0.48, 0.36, -0.8), 0.04, blur)
        + vec3(1.2) * lamp(direction, vec3(0.6, 0.0, 0.8), 0.08, blur);
    return mix(ground, sky, above) + lamps;
#endif
}

// `finish` is metallic, then roughness.
vec3 from_room(vec3 base, vec2 finish, vec3 n, vec3 to_eye) {
    vec3 head_on = mix(vec3(0.04), base, finish.x), grazing = max(vec3(1.0 - finish.y), head_on);
    vec3 mirrored = mix(head_on, grazing, pow(1.0 - clamp(dot(n, to_eye), 0.0, 1.0), 5.0));
#ifdef SANDBOX_LIGHTS
    vec3 around = sandbox_ambient(n);
#else
    vec3 around = room(n, 1.0);
#endif
    return 0.96 * base * (1.0 - finish.x) * around + mirrored * room(reflect(-to_eye, n), finish.y);
}

// The share of a light that reaches the eye: by the GGX distribution, with height-correlated masking.
vec3 sandbox_reflected(vec3 base, vec2 finish, vec3 n, vec3 to_eye, vec3 to_sun) {
    vec3 halfway = normalize(to_sun + to_eye), head_on = mix(vec3(0.04), base, finish.x);
    float facing = clamp(dot(n, to_eye), 1e-3, 1.0), towards = max(dot(n, to_sun), 0.0);
    float a2 = pow(max(finish.y, 0.08), 4.0), aligned = max(dot(n, halfway), 0.0);
    float spread = aligned * aligned * (a2 - 1.0) + 1.0;
    float visible = 0.5 / (towards * sqrt(mix(facing * facing, 1.0, a2))
        + facing * sqrt(mix(towards * towards, 1.0, a2)));
    vec3 fresnel = mix(head_on, vec3(1.0), pow(clamp(1.0 - dot(halfway, to_eye), 0.0, 1.0), 5.0));
    vec3 reflected = 0.96 * base * (1.0 - finish.x) + fresnel * visible * a2 / (spread * spread);
    return towards * reflected;
}

vec3 from_sun(vec3 base, vec2 finish, vec3 n, vec3 to_eye, vec3 to_sun) {
    return vec3(0.637, 0.605, 0.541) * sandbox_reflected(base, finish, n, to_eye, to_sun);
}
