// A picture that is known: red and green rise with the pixel's place, and blue is a derivative.
out vec4 color;

void main() {
    color = vec4(gl_FragCoord.xy / 64.0, dFdx(gl_FragCoord.x) / 4.0, 0.25);
}
