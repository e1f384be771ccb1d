// A flat sea whose slope is a sum of travelling waves. It mirrors the sky.
in vec2 v_uv;
uniform mat4 u_view;
uniform mat4 u_projection;
uniform vec3 u_camera;
uniform float u_time;
uniform int u_waves;
uniform float u_swell;
out vec4 color;

const vec3 SUN = normalize(vec3(0.22, 0.11, -1.0));
const vec3 HAZE = vec3(0.96, 0.62, 0.42);

vec3 sky(vec3 ray) {
    float up = 1.0 - 1.0 / (1.0 + 7.0 * abs(ray.y));
    float off_sun = 1.0 - dot(ray, SUN);
    vec3 glow = vec3(1.0, 0.75, 0.42) * (0.35 / (1.0 + 50.0 * off_sun) + 1.0 - smoothstep(4e-4, 8e-4, off_sun));
    return mix(HAZE, vec3(0.05, 0.2, 0.47), min(1.15 * up, 1.0)) + glow;
}

vec2 slope(vec2 place, float footprint) {
    vec2 sum = vec2(0.0), heading = vec2(0.26, 0.97);
    float frequency = 0.55, steepness = 0.11 * u_swell;
    for (int i = 0; i < u_waves; i++) {
        float wave = cos(dot(heading, place) * frequency + u_time * 1.6 * sqrt(frequency));
        // Waves smaller than a pixel fade out, or they would sparkle.
        sum += heading * wave * steepness * max(1.0 - 0.5 * footprint * frequency, 0.0);
        place += heading * wave * 0.35 / frequency;
        heading = mat2(-0.737, 0.676, -0.676, -0.737) * heading;
        frequency *= 1.36;
        steepness *= 0.93;
    }
    return sum;
}

void main() {
    vec2 lens = (v_uv * 2.0 - 1.0) / vec2(u_projection[0][0], u_projection[1][1]);
    vec3 ray = normalize(vec3(lens, -1.0) * mat3(u_view));
    float distance = abs(u_camera.y) / max(-ray.y, 1e-4);
    vec2 place = u_camera.xz + ray.xz * distance;
    vec2 tilt = slope(place, length(fwidth(place)));
    vec3 normal = normalize(vec3(-tilt.x, 1.0, -tilt.y));
    float grazing = 1.0 - max(dot(-ray, normal), 0.0);
    float mirror = ray.y > 0.0 ? 1.0 : 0.04 + 0.9 * grazing * grazing * grazing * grazing;
    vec3 deep = vec3(0.01, 0.12, 0.2) + vec3(0.0, 0.25, 0.22) * max(tilt.y, 0.0);
    color = vec4(mix(deep, sky(ray.y > 0.0 ? ray : reflect(ray, normal)), mirror), 1.0);
}
