"""Small programs with a loop of their own. In each, `{frame}` is line 12."""

FRAME_LINE = 12

MODERNGL = '''\
import sys, time, math, moderngl, numpy as np, pygame
pygame.display.set_mode((160, 120), pygame.OPENGL | pygame.DOUBLEBUF)
ctx = moderngl.create_context(); clock = pygame.time.Clock(); kept = []
VERTEX = "#version 330\\nin vec2 p; void main() {{ gl_Position = vec4(p, 0, 1); }}"
FRAGMENT = """#version 330
uniform float t; out vec4 color;
void main() {{ float x = gl_FragCoord.x * t;
    {shading}
    color = vec4(fract(x), 0.5, 0, 1); }}"""
def frame():
    program["t"] = pygame.time.get_ticks() / 1e3
    {frame}
    array.render()
program = ctx.program(VERTEX, FRAGMENT); buffer = ctx.buffer(np.array([-1, -1, 3, -1, -1, 3], "f4"))
array = ctx.vertex_array(program, buffer, "p"); image = ctx.texture((1024, 1024), 4)
pixels = bytes(4 << 20)
while not pygame.event.peek(pygame.QUIT):
    frame()
    pygame.display.flip()
    clock.tick(60)
'''
GLUT = """\
import sys, time, math
from OpenGL.GL import *
from OpenGL.GLUT import *
glutInit()
glutInitDisplayMode(GLUT_DOUBLE)
glutInitWindowSize(400, 300)
glutCreateWindow(b"test")
points = [(n / 3000, 0, 0) for n in range(3000)]
def frame():
    glClear(GL_COLOR_BUFFER_BIT)
    glBegin(GL_POINTS)
    {frame}
    glEnd()
    glutSwapBuffers()
glutDisplayFunc(frame)
glutIdleFunc(glutPostRedisplay)
glutMainLoop()
"""
PYGLET = """\
import pyglet
window = pyglet.window.Window(160, 120)
boxes = [pyglet.shapes.Rectangle(n % 150, 5, 4, 4) for n in range(300)]
def move(dt):
    boxes[0].x += 60 * dt
pyglet.clock.schedule_interval(move, 1 / 60)

@window.event
def on_draw():
    window.clear()
    boxes[0].draw()
    {frame}
pyglet.app.run()
"""
PANDA = """\
from panda3d.core import loadPrcFileData
loadPrcFileData("", "audio-library-name null\\nwin-size 400 300")
from direct.showbase.ShowBase import ShowBase
base = ShowBase()
base.loader.loadModel("models/box").reparentTo(base.render)





def frame(task):
    {frame}
    return task.cont
base.taskMgr.add(frame)
base.run()
"""


def program(template=MODERNGL, frame="pass", shading=""):
    return template.format(frame=frame, shading=shading)
