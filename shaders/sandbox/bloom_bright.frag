// Shrinks the picture and keeps what is bright.
in vec2 v_uv;
uniform sampler2D u_frame;
out vec4 color;

vec3 bright(vec2 offset) {
    vec3 light = texture(u_frame, v_uv + offset * vec2(dFdx(v_uv.x), dFdy(v_uv.y))).rgb;
    return light * smoothstep(0.55, 1.0, max(light.r, max(light.g, light.b)));
}

void main() {
    vec3 sum = bright(vec2(-0.25, -0.25)) + bright(vec2(0.25, -0.25))
             + bright(vec2(-0.25, 0.25)) + bright(vec2(0.25, 0.25));
    color = vec4(sum / 4.0, 1.0);
}
