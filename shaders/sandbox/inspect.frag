// One buffer over the whole window, texel for texel, with what is not a number made visible.
in vec2 v_uv;
#if defined(UNSIGNED)
uniform usampler2D u_buffer;
#elif defined(SIGNED)
uniform isampler2D u_buffer;
#else
uniform sampler2D u_buffer;
#endif
uniform sampler2D u_mask;
uniform vec2 u_range;   // what is shown as black, and as white
uniform vec2 u_zoom;
uniform int u_channel;  // -1 for red, green and blue
out vec4 color;

void main() {
    vec2 uv = 0.5 + (v_uv - 0.5) * u_zoom;
    if (uv != clamp(uv, 0.0, 1.0)) {
        color = vec4(0.08, 0.08, 0.1, 1.0);
        return;
    }
    ivec2 place = ivec2(uv * vec2(textureSize(u_buffer, 0)));
#ifdef MASKED
    if (texelFetch(u_mask, place, 0).r == 0.0) {
        ivec2 square = ivec2(gl_FragCoord.xy) / 8;
        color = vec4(vec3(0.10, 0.12, 0.2) * ((square.x + square.y) % 2 == 0 ? 1.0 : 1.4), 1.0);
        return;
    }
#endif
    vec4 texel = vec4(texelFetch(u_buffer, place, 0));
    vec4 seen = u_channel < 0 ? texel : vec4(texel[max(u_channel, 0)]);
    // By its bits: some drivers compile isnan() away.
    uvec4 size = floatBitsToUint(seen) & 0x7fffffffu;
    color = vec4(clamp((seen.rgb - u_range.x) / (u_range.y - u_range.x), 0.0, 1.0), 1.0);
    bool stripe = mod(gl_FragCoord.x + gl_FragCoord.y, 8.0) < 6.0;
    if (any(equal(size, uvec4(0x7f800000u)))) color.rgb = vec3(0.0, 1.0, 1.0) * (stripe ? 1.0 : 0.6);
    if (any(greaterThan(size, uvec4(0x7f800000u)))) color.rgb = vec3(1.0, 0.0, 1.0) * (stripe ? 1.0 : 0.6);
}
