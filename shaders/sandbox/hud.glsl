// Draws glyphs and rectangles into the HUD's picture or, with SHOW, that picture over the frame.
#ifdef VERTEX_SHADER
in vec2 in_position;  // pixels from the top left
in vec2 in_texel;
in vec4 in_color;     // with SHOW, alpha is 1 for the graph and 0 for the rest
uniform vec2 u_screen;
uniform float u_oldest;  // the graph's first bar
out vec2 v_texel;
flat out vec4 v_color;

void main() {
    vec2 place = in_position / u_screen * 2.0 - 1.0;
    v_texel = in_texel;
    v_color = in_color;
#ifdef UPRIGHT
    place.y = -place.y;
#endif
#ifdef SHOW
    v_texel.y += in_color.a * u_oldest;
#endif
    gl_Position = vec4(place, 0.0, 1.0);
}
#else
in vec2 v_texel;
flat in vec4 v_color;
uniform sampler2D u_source;
out vec4 color;

void main() {
    vec4 texel = texelFetch(u_source, ivec2(v_texel), 0);
#ifdef SHOW
    color = texel;
#elif defined(SHADOWED)
    float letter = v_color.a * texel.r;
    float cover = mix(0.75 * v_color.a * texel.g, 1.0, letter);
    color = vec4(v_color.rgb * letter / max(cover, 1e-6), cover);
#else
    color = vec4(v_color.rgb, v_color.a * texel.r);
#endif
}
#endif
