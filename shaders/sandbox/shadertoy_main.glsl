// Follows a Shadertoy shader. Its picture is opaque; its buffers keep their alpha.
#ifdef SANDBOX_CUBE
uniform mat3 sandbox_face;  // from a point of the face to its direction
#endif

void main() {
    vec4 sandbox_pixel = vec4(0.0, 0.0, 0.0, 1.0);
#ifdef SANDBOX_CUBE
    vec3 sandbox_ray = sandbox_face * vec3(gl_FragCoord.xy / iResolution.xy * 2.0 - 1.0, 1.0);
    mainCubemap(sandbox_pixel, gl_FragCoord.xy, vec3(0.0), normalize(sandbox_ray));
#else
    mainImage(sandbox_pixel, gl_FragCoord.xy);
#endif
    gl_FragColor = sandbox_pixel;
}
