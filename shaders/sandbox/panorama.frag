// A sky from a picture of all directions. Its middle is towards -Z, and its top straight up.
#include "color.glsl"

in vec3 v_direction;
uniform sampler2D u_panorama;
uniform bool sandbox_is_light;  // It is linear already, as a Radiance file is.
out vec4 color;

const float BRIGHTEST = 60000.0;  // A half float holds little more.
const float TURN = 6.2831853;

void main() {
    vec3 way = normalize(v_direction);
    vec2 uv = 0.5 + vec2(atan(way.x, -way.z), 2.0 * asin(clamp(way.y, -1.0, 1.0))) / TURN;
    // The coordinates jump at the seam, so the mipmap goes by the angle that a pixel spans.
    float texels = length(dFdy(way)) * float(textureSize(u_panorama, 0).x) / TURN;
    vec3 seen = textureLod(u_panorama, uv, log2(max(texels, 1.0))).rgb;
    if (!sandbox_is_light) {
        color = vec4(as_light(seen), 1.0);
    } else if (sandbox_hdr) {
        color = vec4(min(seen, BRIGHTEST), 1.0);
    } else {
        color = vec4(mix(12.92 * seen, 1.055 * pow(seen, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, seen)), 1.0);
    }
}
