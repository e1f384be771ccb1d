// Follows a Shadertoy shader. Its picture is opaque; its buffers keep their alpha.
void main() {
    vec4 sandbox_pixel = vec4(0.0, 0.0, 0.0, 1.0);
    mainImage(sandbox_pixel, gl_FragCoord.xy);
#ifdef SANDBOX_OPAQUE
    sandbox_pixel.a = 1.0;
#endif
    gl_FragColor = sandbox_pixel;
}
