// Glyphs, panels and graph bars are all quads in one buffer.
#ifdef VERTEX_SHADER
in vec2 in_position;  // pixels from the top left; for a bar, x is 0 or 1 and y is in seconds
in vec2 in_texel;     // in the glyph atlas; for a bar, x is -1 - its slot in the ring
in vec4 in_color;
uniform vec2 u_screen;
uniform vec4 u_graph;  // left, bottom, bar width, height
uniform vec3 u_ring;   // the oldest slot, the number of slots, the seconds at the top
out vec2 v_texel;
flat out vec4 v_color;

void main() {
    vec2 pixel = in_position;
    v_texel = in_texel;
    if (in_texel.x < 0.0) {
        float column = mod(-0.5 - in_texel.x - u_ring.x, u_ring.y) - 0.5;
        pixel.x = u_graph.x + (column + in_position.x) * u_graph.z;
        pixel.y = u_graph.y - min(in_position.y / u_ring.z, 1.0) * u_graph.w - in_texel.y;
        v_texel = vec2(0.5);
    }
    v_color = in_color;
    gl_Position = vec4((pixel / u_screen * 2.0 - 1.0) * vec2(1.0, -1.0), 0.0, 1.0);
}
#else
in vec2 v_texel;
flat in vec4 v_color;
uniform sampler2D u_atlas;
out vec4 color;

void main() {
    float ink = texelFetch(u_atlas, ivec2(v_texel), 0).r;
    color = v_color.a > 0.0 ? vec4(v_color.rgb, v_color.a * ink) : vec4(vec3(ink), 0.9);
}
#endif
