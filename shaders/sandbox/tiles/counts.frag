// For each row of tiles, how many are above each whole level. A pixel holds four levels.
uniform sampler2D u_levels;
out vec4 counts;

void main() {
    ivec2 place = ivec2(gl_FragCoord.xy);
    vec4 limits = float(4 * place.x) + vec4(1.0, 2.0, 3.0, 4.0);
    counts = vec4(0.0);
    for (int x = 0; x < textureSize(u_levels, 0).x; x++) {
        counts += step(limits, texelFetch(u_levels, ivec2(x, place.y), 0).rrrr);
    }
}
