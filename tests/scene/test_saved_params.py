from pathlib import Path

import pytest

from sandbox.scene.saved_params import read_saved, save

RELEASED_FILE = '{"format_version": 1, "params": {\n  "heat": 7\n}}\n'


@pytest.mark.parametrize("names", [("fire.py", "fire.glsl"), ("a [1].glsl", "a [1].py")])
def test_namesakes_never_erase_or_take_each_others_values(write, names):
    first = write(names[0], "")
    assert save(first, {"heat": 1}).name == f"{first.stem}.params.json"
    second = write(names[1], "")
    assert read_saved(second) == {}
    for heat in 2, 3:
        save(second, {"heat": -heat})
        save(first, {"heat": heat})
        assert (read_saved(first), read_saved(second)) == ({"heat": heat}, {"heat": -heat})


def test_a_released_file_applies_to_each_namesake_until_that_one_saves_its_own(write):
    python, shader = write("fire.py", ""), write("fire.glsl", "")
    write("fire.params.json", RELEASED_FILE)
    assert read_saved(python) == read_saved(shader) == {"heat": 7}
    save(shader, {"heat": 1})
    assert (read_saved(python), read_saved(shader)) == ({"heat": 7}, {"heat": 1})
    assert Path("fire.params.json").read_text() == RELEASED_FILE


def test_a_scene_that_is_alone_or_renamed_keeps_the_one_file(write):
    write("fire.params.json", RELEASED_FILE)
    assert save(write("fire.py", ""), {"heat": 1}).name == "fire.params.json"
    assert read_saved(Path("fire.py").absolute().rename(Path("fire.glsl").absolute())) == {
        "heat": 1
    }
