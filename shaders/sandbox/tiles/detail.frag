// One pixel for each tile: how much detail the coarse picture has there, as a level from 0 to 32.
uniform sampler2D u_frame;
uniform float u_side_x, u_side_y;  // of a tile, in the coarse picture's pixels
out vec4 level;

vec3 texel(ivec2 place) {
    return texelFetch(u_frame, clamp(place, ivec2(0), textureSize(u_frame, 0) - 1), 0).rgb;
}

void main() {
    ivec2 first = ivec2(floor(gl_FragCoord.xy * vec2(u_side_x, u_side_y) - 0.5 * float(TAPS - 1)));
    vec3 bend = vec3(0.0);
    for (int y = 0; y < TAPS; y++) {
        for (int x = 0; x < TAPS; x++) {
            ivec2 at = first + ivec2(x, y);
            vec3 across = texel(at + ivec2(1, 0)) + texel(at - ivec2(1, 0));
            vec3 down = texel(at + ivec2(0, 1)) + texel(at - ivec2(0, 1));
            bend += sqrt(abs(across + down - 4.0 * texel(at)));
        }
    }
    // Flat tiles must differ too, or no level would part off the share that is wanted.
    float spread = fract(dot(gl_FragCoord.xy, vec2(0.7548777, 0.5698403)));
    float detail = dot(bend, vec3(1.0)) / float(3 * TAPS * TAPS) + 0.02 * (1.0 + spread);
    level = vec4(4.8 * log2(detail / 0.02));
}
