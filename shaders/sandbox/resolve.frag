// Averages the four samples of each pixel.
uniform sampler2DMS u_frame;
out vec4 color;

// The colour times its weight, and the weight.
vec4 weighed(int number) {
    vec3 light = texelFetch(u_frame, ivec2(gl_FragCoord.xy), number).rgb;
#ifdef HDR
    light = any(isnan(light)) ? vec3(0.0) : clamp(light, 0.0, 6e4);
    // Or one very bright sample would fill its pixel, and the edge would stay jagged.
    return vec4(light, 1.0) / (1.0 + max(light.r, max(light.g, light.b)));
#else
    return vec4(light, 1.0);
#endif
}

void main() {
    vec4 sum = weighed(0) + weighed(1) + weighed(2) + weighed(3);
    color = vec4(sum.rgb / sum.a, 1.0);
}
