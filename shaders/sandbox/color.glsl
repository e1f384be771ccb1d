// Colours are given as they are displayed. With `hdr = True`, light is added up in linear colour.
uniform bool sandbox_hdr;
uniform bool sandbox_image;  // The node's texture is a picture, and not a framebuffer.
uniform bool sandbox_masked;  // Its material has holes where the alpha is under u_alpha_cutoff.

// A color as light, if the scene is HDR. Past 1 it keeps its hue, and is that many times as bright.
vec3 as_light(vec3 color) {
    float peak = max(1.0, max(color.r, max(color.g, color.b)));
    vec3 c = color / peak;
    // A fit to the sRGB curve, within 1.3 of 255.
    return sandbox_hdr ? peak * c * (0.05 + c * (0.456 + c * (0.694 - 0.2 * c))) : color;
}

// What was read from u_texture, in the same way.
vec4 texel_as_light(vec4 texel) {
    return sandbox_image ? vec4(as_light(texel.rgb), texel.a) : texel;
}

// The sRGB curve itself, whether or not the scene is HDR.
vec3 sandbox_linear(vec3 color) {
    vec3 curved = pow((max(color, 0.0) + 0.055) / 1.055, vec3(2.4));
    return mix(color / 12.92, curved, step(0.04045, color));
}
