"""Real displays, and a sandbox process driven on one with xdotool."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support import SANDBOX, eventually


@contextmanager
def _background(*command, env=None, stdout=subprocess.DEVNULL):
    with subprocess.Popen(command, env=env, stdout=stdout, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def _bare_xvfb():
    command = ("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1400x900x24")
    with _background(*command, stdout=subprocess.PIPE) as server:
        yield {**os.environ, "DISPLAY": f":{int(server.stdout.readline())}"}


@contextmanager
def _managed(env):
    with _background("openbox", env=env):
        ask = ("xdotool", "get_desktop")
        eventually(
            lambda: not subprocess.run(ask, env=env, capture_output=True).returncode,
            lambda: "openbox",
        )
        yield env


@contextmanager
def xvfb():
    with _bare_xvfb() as env, _managed(env):
        yield env


@contextmanager
def two_monitors():
    """1024x768 at 60 Hz, and to its right 800x600 at 100 Hz, which also has 640x480 at 75."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "xorg.conf").write_text(
            'Section "Device"\nIdentifier "d"\nDriver "dummy"\nVideoRam 64000\nEndSection\n'
        )
        command = "Xorg", "-displayfd", "1", "-noreset", "-config", f"{folder}/xorg.conf"
        with _background(*command, "-logfile", f"{folder}/log", stdout=subprocess.PIPE) as server:
            env = {**os.environ, "DISPLAY": f":{int(server.stdout.readline())}"}
            for output, width, height, rate in (
                (0, 1024, 768, 60),
                (1, 640, 480, 75),
                (1, 800, 600, 100),
            ):
                name, clock = f"mode{rate}", 1200 * 800 * rate / 1e6
                for step in (
                    f"--newmode {name} {clock} {width} 1100 1150 1200 {height} 780 790 800",
                    f"--addmode DUMMY{output} {name}",
                    f"--output DUMMY{output} --mode {name} --pos {1024 * output}x0",
                ):
                    subprocess.run(["xrandr", *step.split()], env=env, check=True)
            subprocess.run(["xrandr"], env=env, capture_output=True)  # Now it finds the second.
            with _managed(env):
                yield env


@contextmanager
def weston(scale=1):
    with _bare_xvfb() as env, tempfile.TemporaryDirectory() as runtime:
        env["XDG_RUNTIME_DIR"] = runtime
        config = Path(runtime, "weston.ini")
        config.write_text("[shell]\npanel-position=none\n")  # A stray click would open a terminal.
        options = (
            "--backend=x11-backend.so",
            "--use-pixman",
            "--socket=tests",
            f"--config={config}",
            f"--width={1400 // scale}",
            f"--height={900 // scale}",
            f"--scale={scale}",
        )
        with _background("weston", *options, "--idle-time=0", env=env):
            eventually(Path(runtime, "tests").exists, lambda: "Weston")
            time.sleep(1.5)  # Its shell fades in before it takes input.
            yield env | {"WAYLAND_DISPLAY": "tests", "XDG_SESSION_TYPE": "wayland"}


class App:
    def __init__(self, arguments, env, folder=None):
        self.env, self._seen = env, 0
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115 - closed in __exit__
        command = [*SANDBOX, *map(str, arguments)]
        self.process = subprocess.Popen(
            command, env=env, cwd=folder, stdout=self._log, stderr=self._log
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text()

    def xdotool(self, *arguments):
        done = subprocess.run(
            ["xdotool", *map(str, arguments)], env=self.env, capture_output=True, text=True
        )
        return done.stdout.strip()

    def ready(self, title=" FPS"):
        """Waits for the window and gives it the keyboard."""

        def has_focus():
            self.id = self.xdotool("search", "--name", title)  # `bench` may open another.
            return self.id and self._focus()

        eventually(has_focus, lambda: f"a window with the keyboard focus, in:\n{self.output}", 60)
        return self

    def _focus(self):
        self.xdotool("windowactivate", self.id, "sleep", 0.3)
        return self.xdotool("getwindowfocus") == self.id

    def expect(self, text):
        """Waits for `text` in the output since the last match."""
        eventually(
            lambda: text in self.output[self._seen :], lambda: f"{text!r} in:\n{self.output}"
        )
        self._seen = self.output.index(text, self._seen) + len(text)

    def press(self, key, expect=None):
        self.xdotool("key", key)
        if expect:
            self.expect(expect)

    def finish(self, status=0, key="Escape"):
        if key:
            self.press(key)
        assert self.process.wait(60) == status, self.output
        assert "Traceback" not in self.output
        return self.output
