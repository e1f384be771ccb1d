in vec2 v_uv;
uniform sampler2D u_frame;
uniform sampler2D u_glow;
uniform float u_strength;
out vec4 color;

void main() {
    vec3 picture = texelFetch(u_frame, ivec2(gl_FragCoord.xy), 0).rgb;
    vec3 glow = texture(u_glow, v_uv).rgb * u_strength;
#ifdef HDR
    color = vec4(picture + glow, 1.0);
#else
    // Light spills onto what is darker, so a bright surface keeps its own colour.
    color = vec4(picture + glow * (1.0 - max(picture.r, max(picture.g, picture.b))), 1.0);
#endif
}
