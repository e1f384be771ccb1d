// Shrinks the picture and keeps what is bright.
in vec2 v_uv;
uniform sampler2D u_frame;
out vec4 color;

vec3 bright(vec2 offset) {
    vec3 light = texture(u_frame, v_uv + offset * vec2(dFdx(v_uv.x), dFdy(v_uv.y))).rgb;
#ifdef HDR
    // One pixel that is not a number would spread over the whole glow.
    light = any(isnan(light)) ? vec3(0.0) : clamp(light, 0.0, 1e3);
    float peak = max(light.r, max(light.g, light.b)), over = max(peak - 0.6, 0.0);
    return light * (over * over / ((over + 0.8) * max(peak, 1e-4)));
#else
    return light * smoothstep(0.55, 1.0, max(light.r, max(light.g, light.b)));
#endif
}

void main() {
    vec3 sum = bright(vec2(-0.25, -0.25)) + bright(vec2(0.25, -0.25))
             + bright(vec2(-0.25, 0.25)) + bright(vec2(0.25, 0.25));
    color = vec4(sum / 4.0, 1.0);
}
