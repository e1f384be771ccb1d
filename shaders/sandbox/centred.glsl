// A place that only the jitter keeps from a texel's centre goes to that centre. Any other stays.
vec2 sandbox_centred(vec2 uv, ivec2 size) {
    vec2 place = uv * vec2(size);
    vec2 centre = floor(place) + 0.5;
    vec2 miss = abs(abs(place - centre) - abs(sandbox_jitter));
    return max(miss.x, miss.y) < 0.002 ? centre / vec2(size) : uv;
}
