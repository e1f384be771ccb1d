// Each orbit is an ellipse, turned a little more than the one inside it. Arms form where they crowd.
#ifdef VERTEX_SHADER
in vec4 star;
uniform mat4 u_view_projection;
uniform vec2 u_resolution;
uniform float u_time;
uniform float u_arms;
uniform float u_brightness;
flat out vec3 v_light;

void main() {
    float radius = star.y, kind = star.w;
    float turn = -1.25 * radius + 0.03 * u_time + 0.55 * (fract(kind * 91.0) + fract(kind * 733.0));
    vec2 place = radius * vec2(cos(star.x), (1.0 - u_arms * smoothstep(0.1, 1.0, radius)) * sin(star.x));
    place = mat2(cos(turn), sin(turn), -sin(turn), cos(turn)) * place;
    gl_Position = u_view_projection * vec4(place.x, star.z, place.y, 1.0);
    // Young blue stars and pink clouds light up as they pass through an arm.
    float arm = pow(0.5 + 0.5 * sin(2.0 * star.x - 0.2), 3.0) * smoothstep(0.5, 1.4, radius);
    vec3 old = mix(vec3(1.0, 0.62, 0.3), vec3(0.35, 0.45, 1.0), smoothstep(0.3, 2.2, radius));
    vec3 young = kind > 0.993 ? vec3(22.0, 4.0, 9.0) : kind > 0.9 ? vec3(2.0, 3.4, 7.0) : vec3(0.3, 0.5, 1.0);
    // The light is spread over the point, so the picture is as bright at any size.
    float size = max(1.0, u_resolution.y / 360.0);
    gl_PointSize = round(size);
    v_light = 0.085 * u_brightness * (0.7 * old + arm * young) * pow(u_resolution.y / 360.0 / round(size), 2.0);
}
#else
flat in vec3 v_light;
out vec4 color;

void main() {
    color = vec4(v_light, 1.0);
}
#endif
