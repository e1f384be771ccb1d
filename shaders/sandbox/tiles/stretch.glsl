// Stretches the coarse picture. Its depth lets the next draw shade only the chosen tiles.
uniform sampler2D u_levels;

#ifdef VERTEX_SHADER
#include "../cover.glsl"

uniform sampler2D u_counts;
uniform float u_share;
out vec2 v_uv;
flat out float v_least;  // the level above which that share of the tiles lies

void main() {
    v_uv = cover();
    ivec2 tiles = textureSize(u_levels, 0);
    float above = float(tiles.x * tiles.y);
    float wanted = u_share * above;
    v_least = 0.0;
    for (int x = 0; x < 8; x++) {
        vec4 counts = vec4(0.0);
        for (int y = 0; y < tiles.y; y++) {
            counts += texelFetch(u_counts, ivec2(x, y), 0);
        }
        for (int n = 0; n < 4; n++) {
            v_least += clamp((above - wanted) / max(above - counts[n], 1e-3), 0.0, 1.0);
            above = counts[n];
        }
    }
}
#else
in vec2 v_uv;
flat in float v_least;
uniform sampler2D u_frame;
out vec4 color;

void main() {
    color = vec4(texture(u_frame, v_uv).rgb, 1.0);
    gl_FragDepth = step(v_least, texelFetch(u_levels, ivec2(gl_FragCoord.xy) / TILE, 0).r);
}
#endif
