// Comes before a shader that is searched for NaNs. The checks go by the bits, since some drivers
// compile isnan away. Each is short, or a loop that holds some would no longer be unrolled.
int sandbox_check = 0;   // the last check, until one fails
uint sandbox_bits = 0u;  // of its value, without the sign
uint sandbox_limit;      // the least bits that fail
int sandbox_undefined = 0;  // the first check that found an undefined result which is no NaN

void sandbox_note(float v, int check) {
    bool goes_on = sandbox_bits < sandbox_limit;
    sandbox_check = goes_on ? check : sandbox_check;
    sandbox_bits = goes_on ? floatBitsToUint(v) << 1 : sandbox_bits;
}

void sandbox_nan_if(bool is_so, int check) {
    sandbox_check = sandbox_bits < sandbox_limit ? check : sandbox_check;
    sandbox_bits = is_so && sandbox_bits < sandbox_limit ? 0xff800000u : sandbox_bits;
}

void sandbox_undefined_if(bool is_so, int check) {
    sandbox_undefined = is_so && sandbox_undefined == 0 ? check : sandbox_undefined;
}

// sandbox_checked hands a value on, and notes it if a component is a NaN or an infinity.
#define SANDBOX_CHECKED(T, sum) \
    float sandbox_sum(T v) { return sum; } \
    T sandbox_checked(T v, int check) { sandbox_note(sandbox_sum(v), check); return v; }
#define SANDBOX_CHECKED_SIZES(two, three, four) \
    SANDBOX_CHECKED(two, sandbox_sum(v[0]) + sandbox_sum(v[1])) \
    SANDBOX_CHECKED(three, sandbox_sum(v[0]) + sandbox_sum(v[1]) + sandbox_sum(v[2])) \
    SANDBOX_CHECKED(four, sandbox_sum(v[0]) + sandbox_sum(v[1]) + sandbox_sum(v[2]) + sandbox_sum(v[3]))
SANDBOX_CHECKED(float, abs(v))
SANDBOX_CHECKED_SIZES(vec2, vec3, vec4)
SANDBOX_CHECKED_SIZES(mat2x2, mat3x2, mat4x2)
SANDBOX_CHECKED_SIZES(mat2x3, mat3x3, mat4x3)
SANDBOX_CHECKED_SIZES(mat2x4, mat3x4, mat4x4)

// Whole numbers pass, in case a type was inferred wrongly.
#define SANDBOX_PASSED(T) T sandbox_checked(T v, int check) { return v; }
SANDBOX_PASSED(int) SANDBOX_PASSED(ivec2) SANDBOX_PASSED(ivec3) SANDBOX_PASSED(ivec4)
SANDBOX_PASSED(uint) SANDBOX_PASSED(uvec2) SANDBOX_PASSED(uvec3) SANDBOX_PASSED(uvec4)

#ifdef SANDBOX_GUARDS_OPERANDS
// These hand an operand on, and note it if a component is out of range, or zero.
#define SANDBOX_GUARDS(T, four) \
    T sandbox_within(T v, float low, float high, int check) { \
        bool is_low = any(lessThanEqual(vec4(four), vec4(low))); \
        sandbox_undefined_if(is_low || any(greaterThanEqual(vec4(four), vec4(high))), check); \
        return v; \
    } \
    T sandbox_nonzero(T v, int check) { \
        sandbox_undefined_if(any(equal(vec4(four), vec4(0.0))), check); \
        return v; \
    }
#define SANDBOX_GUARDS_SIZES(one, two, three, four) \
    SANDBOX_GUARDS(one, v) SANDBOX_GUARDS(two, v.xyxy) SANDBOX_GUARDS(three, v.xyzx) SANDBOX_GUARDS(four, v)
SANDBOX_GUARDS_SIZES(float, vec2, vec3, vec4)
SANDBOX_GUARDS_SIZES(int, ivec2, ivec3, ivec4)
SANDBOX_GUARDS_SIZES(uint, uvec2, uvec3, uvec4)
#endif
