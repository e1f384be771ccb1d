"""awkward_program.py core|compatibility: leaves all kinds of state across its swaps.

It fails if anything that OpenGL can be asked has changed, and saves the picture that was shown.
"""

import ctypes
import sys
import time

import glfw
import OpenGL
from PIL import ImageGrab

OpenGL.ERROR_CHECKING = False
from OpenGL import GL  # noqa: E402

SIZE = (480, 360)
LAST_NAME = 0x9500  # Mesa crashes when asked for some of the later ones.
is_core = sys.argv[1] == "core"
glfw.init()
if is_core:
    glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
    glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
    glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
window = glfw.create_window(*SIZE, "awkward", None, None)
glfw.make_context_current(window)
version = GL.glGetIntegerv(GL.GL_MAJOR_VERSION), GL.glGetIntegerv(GL.GL_MINOR_VERSION)
get = ctypes.CFUNCTYPE(None)(glfw.get_proc_address("glGetDoublev"))
get_indexed = ctypes.CFUNCTYPE(None)(glfw.get_proc_address("glGetIntegeri_v"))


def ask(getter, *arguments):
    values = (ctypes.c_double * 512)()
    getter(*arguments, values)
    return None if GL.glGetError() else bytes(values)[:128]


# Found by trying every name, so that the list owes nothing to the sandbox's own.
# `watch` says that it uses debug output, which is how it finds the line of an error.
DEBUG_LOG = GL.GL_DEBUG_LOGGED_MESSAGES, GL.GL_DEBUG_NEXT_LOGGED_MESSAGE_LENGTH
FREE_MEMORY = range(0x9047, 0x904C)  # NVIDIA's figures
NOT_KEPT = *FREE_MEMORY, GL.GL_TIMESTAMP, GL.GL_DEBUG_OUTPUT_SYNCHRONOUS, *DEBUG_LOG
NAMES = [name for name in range(LAST_NAME) if name not in NOT_KEPT and ask(get, name)]
INDEXED = [name for name in range(LAST_NAME) if ask(get_indexed, name, 1)]
assert len(NAMES) > 200 and len(INDEXED) > 5


def state():
    found = {hex(name): ask(get, name) for name in NAMES}
    found |= {(hex(n), i): ask(get_indexed, n, i) for n in INDEXED for i in range(3)}
    active = GL.glGetIntegerv(GL.GL_ACTIVE_TEXTURE)
    for unit in range(48):
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        found[unit] = ask(get, GL.GL_TEXTURE_BINDING_2D), ask(get, GL.GL_SAMPLER_BINDING)
    GL.glActiveTexture(active)
    return found


def be_awkward():
    for unit in range(48):
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        GL.glBindSampler(unit, sampler)
    GL.glActiveTexture(GL.GL_TEXTURE3)
    GL.glBindVertexArray(vertex_array)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
    GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, buffer)
    if version >= (4, 4):
        GL.glBindBuffer(GL.GL_QUERY_BUFFER, buffer)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer)
    GL.glPixelStorei(GL.GL_UNPACK_ROW_LENGTH, 77)
    GL.glPixelStorei(GL.GL_UNPACK_SKIP_ROWS, 3)
    GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 8)
    GL.glViewport(5, 6, 70, 80)
    GL.glScissor(1, 2, 3, 4)
    GL.glPolygonMode(GL.GL_FRONT_AND_BACK if is_core else GL.GL_BACK, GL.GL_LINE)
    GL.glBlendFunc(GL.GL_ZERO, GL.GL_DST_COLOR)
    GL.glBlendEquation(GL.GL_MIN)
    GL.glEnablei(GL.GL_BLEND, 1)
    GL.glColorMaski(0, 0, 0, 1, 0)
    GL.glColorMaski(2, 0, 1, 1, 0)
    GL.glDepthFunc(GL.GL_NEVER)
    GL.glDepthMask(False)
    GL.glClearDepth(0.25)
    GL.glStencilFunc(GL.GL_NEVER, 0, 0)
    GL.glCullFace(GL.GL_FRONT_AND_BACK)
    GL.glPrimitiveRestartIndex(2)
    if version >= (4, 1):
        GL.glViewportIndexedf(1, 1, 2, 30, 40)
        GL.glBlendFunci(1, GL.GL_ONE, GL.GL_ONE)
    if version >= (4, 5):
        GL.glClipControl(GL.GL_UPPER_LEFT, GL.GL_ZERO_TO_ONE)
    if not is_core:
        GL.glAlphaFunc(GL.GL_NEVER, 0)
        GL.glEnable(GL.GL_ALPHA_TEST)
    for switch in (
        *(GL.GL_DEPTH_TEST, GL.GL_STENCIL_TEST, GL.GL_CULL_FACE, GL.GL_SCISSOR_TEST),
        *(GL.GL_RASTERIZER_DISCARD, GL.GL_PRIMITIVE_RESTART, GL.GL_CLIP_DISTANCE2),
        *(GL.GL_COLOR_LOGIC_OP, GL.GL_PROGRAM_POINT_SIZE),
    ):
        GL.glEnable(switch)


def clear():
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, 0)
    GL.glDisable(GL.GL_SCISSOR_TEST)
    GL.glDisable(GL.GL_RASTERIZER_DISCARD)
    GL.glColorMask(1, 1, 1, 1)
    GL.glClearColor(0.2, 0.4, 0.6, 1)
    GL.glClear(GL.GL_COLOR_BUFFER_BIT)


texture, sampler, buffer = GL.glGenTextures(1), GL.glGenSamplers(1), GL.glGenBuffers(1)
vertex_array, framebuffer = GL.glGenVertexArrays(1), GL.glGenFramebuffers(1)
clock_query = GL.glGenQueries(1)[0]
end = time.perf_counter() + 1.2
frame = 0
while frame < 12 or time.perf_counter() < end:
    counts = {5: GL.GL_SAMPLES_PASSED, 7: version >= (4, 3) and 0x8D6A}.get(frame)  # conservative
    count_query = GL.glGenQueries(1)[0]
    GL.glBeginQuery(GL.GL_TIME_ELAPSED, clock_query)
    clear()
    be_awkward()
    assert GL.glGetError() == 0
    before = state()
    if counts:
        GL.glBeginQuery(counts, count_query)
    GL.glLineWidth(-1)
    glfw.swap_buffers(window)
    assert [GL.glGetError(), GL.glGetError()] == [GL.GL_INVALID_VALUE, 0], frame
    changed = [name for name, value in state().items() if value != before[name]]
    assert not changed, (frame, changed)
    GL.glEndQuery(GL.GL_TIME_ELAPSED)
    if version >= (4, 4):
        GL.glBindBuffer(GL.GL_QUERY_BUFFER, 0)
    if counts:
        GL.glEndQuery(counts)
        assert GL.glGetQueryObjectuiv(count_query, GL.GL_QUERY_RESULT) == 0
    frame += 1

time.sleep(0.1)
left, top = glfw.get_window_pos(window)
ImageGrab.grab((left, top, left + SIZE[0], top + SIZE[1])).save("shown.png")
