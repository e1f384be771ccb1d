uniform float tint;

void mainImage(out vec4 color, vec2 pixel) {
    color = vec4(pixel / iResolution.xy, tint + sin(iTime), 1.0);
}
