// One direction of a Gaussian blur. Each tap lies between two texels and averages them.
in vec2 v_uv;
uniform sampler2D u_frame;
uniform vec2 u_step;
out vec4 color;

vec3 pair(float texels) {
    return texture(u_frame, v_uv + u_step * texels).rgb + texture(u_frame, v_uv - u_step * texels).rgb;
}

void main() {
    color = vec4(0.238 * pair(0.7) + 0.161 * pair(2.5) + 0.075 * pair(4.5) + 0.026 * pair(6.5), 1.0);
}
