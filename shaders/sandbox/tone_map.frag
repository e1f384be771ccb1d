#include "display.glsl"

uniform sampler2D u_frame;
out vec4 color;

void main() {
    color = vec4(displayed(tone_mapped(texelFetch(u_frame, ivec2(gl_FragCoord.xy), 0).rgb)), 1.0);
}
