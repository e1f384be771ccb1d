// Halves the picture, with a little blur.
in vec2 v_uv;
uniform sampler2D u_frame;
out vec4 color;

void main() {
    vec2 step = 1.0 / vec2(textureSize(u_frame, 0)), back = vec2(step.x, -step.y);
    color = (texture(u_frame, v_uv + step) + texture(u_frame, v_uv - step)
           + texture(u_frame, v_uv + back) + texture(u_frame, v_uv - back)) / 4.0;
}
