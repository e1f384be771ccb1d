// One step of one star: its phase, its orbit's radius and height, and its kind.
in vec4 star;
out vec4 next_star;
uniform float u_delta;

void main() {
    float speed = 0.55 / (star.y + 0.35);  // Far out, all stars travel about as fast.
    next_star = vec4(mod(star.x + speed * u_delta, 6.2831853), star.yzw);
}
