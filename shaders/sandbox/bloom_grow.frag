// Doubles the wider rings of the glow, and adds the next.
in vec2 v_uv;
uniform sampler2D u_frame;
uniform sampler2D u_ring;
out vec4 color;

void main() {
    vec2 step = 0.6 / vec2(textureSize(u_frame, 0)), back = vec2(step.x, -step.y);
    vec4 wider = texture(u_frame, v_uv + step) + texture(u_frame, v_uv - step)
               + texture(u_frame, v_uv + back) + texture(u_frame, v_uv - back);
    color = 0.25 * wider + 0.3 * texture(u_ring, v_uv);
}
