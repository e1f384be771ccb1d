// A sky from a picture of all directions. Its middle is towards -Z, and its top straight up.
#include "color.glsl"

in vec3 v_direction;
uniform sampler2D u_panorama;
out vec4 color;

const float TURN = 6.2831853;

void main() {
    vec3 way = normalize(v_direction);
    vec2 uv = 0.5 + vec2(atan(way.x, -way.z), 2.0 * asin(clamp(way.y, -1.0, 1.0))) / TURN;
    // The coordinates jump at the seam, so the mipmap goes by the angle that a pixel spans.
    float texels = length(dFdy(way)) * float(textureSize(u_panorama, 0).x) / TURN;
    color = vec4(as_light(textureLod(u_panorama, uv, log2(max(texels, 1.0))).rgb), 1.0);
}
