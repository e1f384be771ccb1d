#iChannel0 "self"

void mainImage(out vec4 color, in vec2 pixel) {
    vec2 pen = iResolution.xy * (0.5 + 0.3 * vec2(cos(3.0 * iTime), sin(4.0 * iTime)));
    color = 0.98 * texture(iChannel0, pixel / iResolution.xy) + step(distance(pixel, pen), 5.0);
    color.b = fract(iDate.w);
}
