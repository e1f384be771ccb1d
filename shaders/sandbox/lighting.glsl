// lit(), the look of plain nodes: under the scene's lights or, if it has none, a warm sun, a cool
// sky and some light from the camera.
#include "color.glsl"
#include "lights.glsl"
#ifdef SANDBOX_LIGHTS
#include "display.glsl"
#endif

uniform vec3 u_camera;

const vec3 SUN = vec3(0.44, 0.72, 0.54);

// -1 where the back of a face is seen. The order of its corners tells, unless the normal, of
// length 1, plainly says that they go the wrong way round.
float side_seen(vec3 normal, vec3 world) {
    vec3 facet = cross(dFdx(world), dFdy(world));
    facet /= max(max(abs(facet.x), abs(facet.y)), max(abs(facet.z), 1e-30));
    float towards = dot(facet, normal);
    bool is_plain = towards * towards > 0.5 * dot(facet, facet);
    return (is_plain ? towards > 0.0 : gl_FrontFacing) ? 1.0 : -1.0;
}

#ifdef SANDBOX_LIGHTS
// Matt, with a soft highlight.
vec3 sandbox_plain_finish(vec3 color, vec3 n, vec3 to_eye, vec3 to_light) {
    float highlight = max(dot(n, normalize(to_light + to_eye)), 0.0);
    highlight *= highlight;
    highlight *= highlight;
    highlight *= highlight;
    highlight *= highlight;
    return max(dot(n, to_light), 0.0) * (0.96 * color + 0.12 * highlight * highlight);
}
#endif

// `sunlit` is 0 in shadow. The scene's lights take the place of that sun.
vec3 lit(vec3 color, vec3 normal, vec3 world, vec3 to_sun, float sunlit) {
    vec3 to_eye = normalize(u_camera - world);
    vec3 n = normalize(normal);
    n *= side_seen(n, world);
#ifdef SANDBOX_LIGHTS
    vec3 base = sandbox_hdr ? color : sandbox_linear(color);
    vec3 sum = 0.96 * base * sandbox_ambient(n);
    SANDBOX_SUM_LIGHTS(sum, world, n, sandbox_plain_finish(base, n, to_eye, to_light))
    return sandbox_hdr ? sum : displayed(tone_mapped(sum));
#else
    vec3 sky = mix(vec3(0.2, 0.19, 0.2), vec3(0.26, 0.3, 0.38), n.y * 0.5 + 0.5);
    float fill = 0.3 * max(dot(n, to_eye), 0.0);
    float sun = sunlit * max(dot(n, to_sun), 0.0);
    float highlight = max(dot(n, normalize(to_sun + to_eye)), 0.0);
    highlight *= highlight;
    highlight *= highlight;
    highlight *= highlight;
    highlight *= highlight;
    // In linear colour, the same look takes less sky and more sun.
    vec3 weights = sandbox_hdr ? vec3(0.42, 1.35, 0.06) : vec3(1.0, 1.0, 0.22);
    vec3 light = weights.x * (sky + fill) + weights.y * vec3(0.7, 0.64, 0.54) * sun;
    return color * light + weights.z * sunlit * highlight * highlight;
#endif
}

vec3 lit(vec3 color, vec3 normal, vec3 world) {
    return lit(color, normal, world, SUN, 1.0);
}
