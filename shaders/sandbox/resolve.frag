// Averages the four samples of each pixel.
uniform sampler2DMS u_frame;
out vec4 color;

void main() {
    ivec2 pixel = ivec2(gl_FragCoord.xy);
    vec4 sum = texelFetch(u_frame, pixel, 0) + texelFetch(u_frame, pixel, 1)
             + texelFetch(u_frame, pixel, 2) + texelFetch(u_frame, pixel, 3);
    color = vec4(sum.rgb / 4.0, 1.0);
}
