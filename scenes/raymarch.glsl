// A bare fragment shader: spheres that melt into each other, found by marching rays.
uniform int u_quality;

float blend(float a, float b) {
    float overlap = max(0.6 - abs(a - b), 0.0);
    return min(a, b) - overlap * overlap / 2.4;
}

vec3 first, second;

float blobs(vec3 point) {
    return blend(blend(length(point) - 0.72, length(point - first) - 0.45), length(point - second) - 0.36);
}

vec3 sky(vec3 ray) {
    vec3 gradient = mix(vec3(0.05, 0.04, 0.12), vec3(0.25, 0.36, 0.66), smoothstep(-0.5, 0.9, ray.y));
    return gradient + vec3(1.0, 0.85, 0.65) * smoothstep(0.86, 0.98, dot(ray, vec3(0.5, 0.7, 0.5)));
}

void mainImage(out vec4 color, in vec2 pixel) {
    first = vec3(1.15 * cos(iTime), 0.45 * sin(1.3 * iTime), 0.5 * sin(iTime));
    second = vec3(-1.1 * cos(0.7 * iTime - 1.0), 0.7 * cos(1.1 * iTime), 0.4);
    vec3 ray = normalize(vec3((pixel - 0.5 * iResolution.xy) / iResolution.y, -1.3));
    vec3 point = vec3(0.0, 0.0, 3.6) + 2.0 * ray;

    float gap = 1.0;
    for (int i = 0; i < 12 + 8 * u_quality && gap > 0.002 && point.z > -1.2; i++) {
        gap = blobs(point);
        point += gap * ray;
    }

    const vec2 nudge = vec2(0.01, 0.0);
    vec3 normal = normalize(vec3(blobs(point + nudge.xyy), blobs(point + nudge.yxy), blobs(point + nudge.yyx)) - blobs(point));
    float rim = min(1.0 + dot(ray, normal), 0.9);
    vec3 paint = 0.55 + 0.45 * cos(1.3 * point.x + 1.6 * rim + vec3(0.2, 1.6, 2.9));
    vec3 surface = paint * (0.3 + 0.7 * max(dot(normal, vec3(0.5, 0.7, 0.5)), 0.0));
    surface += (0.35 + 0.6 * rim * rim) * sky(reflect(ray, normal));
    color = vec4(gap < 0.03 ? surface : sky(ray), 1.0);
}
