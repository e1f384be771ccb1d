// WebGL 2's packing functions, which desktop GLSL has only from 4.20.
uint sandbox_pair(uvec2 halves) { return (halves.x & 0xffffu) | (halves.y << 16); }

uint sandbox_packUnorm2x16(vec2 v) { return sandbox_pair(uvec2(round(clamp(v, 0.0, 1.0) * 65535.0))); }

uint sandbox_packSnorm2x16(vec2 v) { return sandbox_pair(uvec2(ivec2(round(clamp(v, -1.0, 1.0) * 32767.0)))); }

vec2 sandbox_unpackUnorm2x16(uint p) { return vec2(p & 0xffffu, p >> 16) / 65535.0; }

vec2 sandbox_unpackSnorm2x16(uint p) { return max(vec2(int(p << 16) >> 16, int(p) >> 16) / 32767.0, -1.0); }

uint sandbox_to_half(float value) {
    uint bits = floatBitsToUint(value), size = bits & 0x7fffffffu;
    // Rounded to the nearest even, with the exponent moved from a bias of 127 to one of 15.
    uint normal = min((size + 0xfffu + ((size >> 13) & 1u) - 0x38000000u) >> 13, 0x7c00u);
    uint tiny = uint(roundEven(min(abs(value), 1.0) * 16777216.0));
    return ((bits >> 16) & 0x8000u) | (size > 0x7f800000u ? 0x7e00u : size < 0x38800000u ? tiny : normal);
}

float sandbox_from_half(uint bits) {
    uint size = bits & 0x7fffu;
    uint wide = size < 0x400u ? floatBitsToUint(float(size) / 16777216.0)
              : (size << 13) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);
    return uintBitsToFloat(wide | ((bits & 0x8000u) << 16));
}

uint sandbox_packHalf2x16(vec2 v) { return sandbox_pair(uvec2(sandbox_to_half(v.x), sandbox_to_half(v.y))); }

vec2 sandbox_unpackHalf2x16(uint p) { return vec2(sandbox_from_half(p), sandbox_from_half(p >> 16)); }
