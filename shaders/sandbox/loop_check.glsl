// llvmpipe ends all of a shader's loops after 65,535 iterations in total. From then on each runs once.
layout(r32ui, binding = SANDBOX_LOOP_UNIT) writeonly uniform uimage2D sandbox_cut_short;
uniform int sandbox_loop_texel;

void sandbox_check_loops() {
    int rounds = 0;
    for (int n = 0; n < (SANDBOX_NEVER ? sandbox_loop_texel : 2); n++) rounds = 2 * rounds + 1;
    if (rounds != 3) imageStore(sandbox_cut_short, ivec2(sandbox_loop_texel, 0), uvec4(1u));
}
