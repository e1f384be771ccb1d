// Comes before a fragment shader while the heat map is on, and adds its cost to the pixel's.
layout(r32ui, binding = SANDBOX_UNIT) uniform uimage2D sandbox_heat;
uint sandbox_cost_before;

void sandbox_start() {
    sandbox_cost_before = SANDBOX_COST;
}

void sandbox_stop() {
    uint cost = SANDBOX_COST - sandbox_cost_before;
    imageAtomicAdd(sandbox_heat, ivec2(gl_FragCoord.xy) / SANDBOX_CELL, cost);
}
