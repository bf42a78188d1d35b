"""Screenshots, the mouse and the keyboard, on a real X server with real programs."""

import json
import re
from urllib.parse import unquote

import pytest

from api import at_once, ok, refused
from desktop import BLUE, RED, Desktop, count_of, picture_in
from pauses import await_status, pause, resume
from processes import after, running_names
from stack import eventually

pytestmark = pytest.mark.slow

LANGUAGES = "Az <>|~\"'$`\\ Éé ßẞ Ωω Яя İı שלום 日本語 한글 e\u0301 € — 😀👩‍💻\tend"
# Far more than the keyboard has spare keys.
MANY_CHARACTERS = "".join(map(chr, range(0x4E00, 0x4E00 + 150)))


@pytest.fixture(scope="module")
def shared(owner):
    return Desktop(owner.create(env={"DESKTOP_SIZE": " 800 X 600"}))


@pytest.fixture
def desktop(shared):
    yield shared
    shared.sandbox.run("pkill -x 'xterm|xev'; while pgrep -x 'xterm|xev'; do sleep 0.05; done")


def test_first_calls_start_one_desktop_and_later_ones_mend_it(sandbox):
    desktop = Desktop(sandbox)
    for screen in at_once(3, lambda _: desktop.screen()):
        assert screen == {"width": 1280, "height": 800, "cursor": {"x": 640, "y": 400}}
    for victim in ("openbox", "Xvfb"):
        sandbox.output(f"pkill -9 -x {victim}; while pgrep -x {victim}; do sleep 0.05; done")
        assert desktop.screen()["width"] == 1280
        eventually(lambda: sandbox.output("pgrep -cx Xvfb; pgrep -cx openbox") == "1\n1\n")


def test_it_starts_again_after_a_pause(owner):
    desktop = Desktop(owner.create())
    desktop.screen()
    pause(desktop.sandbox)
    await_status(desktop.sandbox, "paused")
    refused(desktop.request("screenshot"), 409, "SANDBOX_NOT_RUNNING")
    resume(desktop.sandbox)
    assert desktop.picture().size == (1280, 800)


def test_typed_text_reaches_a_terminal_and_shows_in_the_picture(desktop):
    text = f"{LANGUAGES}\n{MANY_CHARACTERS}\n{LANGUAGES}\n"
    printer = desktop.terminal(f"{after('expected')}; cat expected -")
    eventually(lambda: count_of(BLUE, desktop.picture()) == 800 * 600)
    ok(desktop.sandbox.write({"expected": text.encode()}))
    last_word = {"x": 386, "y": 54, "width": 18, "height": 13}
    eventually(lambda: count_of(RED, desktop.picture(region=last_word)))
    printed = desktop.picture()
    assert count_of(RED, printed) > 3000, "more than the Latin letters"
    printer.kill()

    desktop.terminal("cat >typed")
    eventually(lambda: count_of(BLUE, desktop.picture()) == 800 * 600)

    desktop.keyboard("type", text=f"{LANGUAGES}\r\n{MANY_CHARACTERS}\r{LANGUAGES}\n")
    desktop.await_file("typed", text)
    eventually(lambda: desktop.picture() == printed)


def test_keys_and_chords_in_the_ways_that_people_write_them(desktop):
    desktop.terminal("stty raw -echo; touch ready; cat >keys")
    eventually(lambda: desktop.sandbox.run("test -e ready")["exit_code"] == 0)
    presses = [
        ("key", {"key": "Enter"}, "\r"),
        ("KEY", {"key": " page down "}, "\x1b[6~"),
        ("key", {"key": "ArrowLeft"}, "\x1b[D"),
        ("key", {"key": "f5"}, "\x1b[15~"),
        ("key", {"key": "A"}, "A"),
        ("key", {"key": "+"}, "+"),
        ("key", {"key": " "}, " "),
        ("key", {"key": "é"}, "é"),
        ("key", {"key": "Ctrl + C"}, "\x03"),
        ("hotkey", {"keys": ["CONTROL", "a"]}, "\x01"),
        ("hotkey", {"keys": "shift++"}, "+"),
        ("down", {"key": "shift"}, ""),
        ("key", {"key": "b"}, "B"),
        ("up", {"key": "shift"}, ""),
        ("key", {"key": "Caps_Lock"}, ""),
        ("type", {"text": "aBé", "delay_ms": 1}, "aBé"),
        ("key", {"key": "c"}, "C"),
        ("key", {"key": "capslock"}, ""),
    ]
    for action, fields, _ in presses:
        desktop.keyboard(action, **fields)
    desktop.await_file("keys", "".join(sent for *_, sent in presses))


def test_many_characters_change_the_keymap_only_a_few_times(desktop):
    """Each change keeps the window manager busy."""
    xev = desktop.launch("xev -event keyboard -name watcher", "watcher")
    desktop.keyboard("type", text="".join(map(chr, range(0xAC00, 0xAC00 + 100))) + "z")
    xev.await_text("keysym 0x7a")
    assert 1 <= xev.text().count("MappingNotify") <= 10


def test_texts_typed_at_once_do_not_mix(desktop):
    desktop.terminal("cat >mixed")
    lines = [letter * 40 for letter in "aЖ語"]
    at_once(3, lambda i: desktop.keyboard("type", text=f"{lines[i]}\n", delay_ms=5))
    eventually(lambda: sorted(desktop.sandbox.read("mixed").decode().split()) == lines)


def test_a_program_sees_every_action_of_the_mouse(desktop):
    xev = desktop.launch("xev -geometry 700x500+0+0 -event button -name watcher", "watcher")

    def pair(button, x, y, state=0):
        return [("Press", x, y, state, button), ("Release", x, y, state, button)]

    actions = [
        ("move", {"x": 100, "y": 110}, []),
        ("click", {}, pair(1, 100, 110)),
        ("click", {"x": 120, "y": 130, "button": "Right"}, pair(3, 120, 130)),
        ("click", {"button": "middle", "modifiers": "ctrl+shift"}, pair(2, 120, 130, state=5)),
        ("double_click", {"x": 200, "y": 210}, pair(1, 200, 210) * 2),
        ("triple_click", {}, pair(1, 200, 210) * 3),
        ("scroll", {}, pair(5, 200, 210) * 3),
        ("scroll", {"direction": "left", "amount": 1}, pair(6, 200, 210)),
        ("drag", {"to_x": 400, "to_y": 150}, [pair(1, 200, 210)[0], pair(1, 400, 150)[1]]),
        ("down", {}, pair(1, 400, 150)[:1]),
        ("up", {"x": 300, "y": 310}, pair(1, 300, 310)[1:]),
    ]
    for action, fields, _ in actions:
        desktop.mouse(action, **fields)
    assert desktop.screen()["cursor"] == {"x": 300, "y": 310}

    def seen():
        form = r"Button(\w+) event.*?root:\((\d+),(\d+)\).*?state (\w+), button (\d+)"
        return [
            (kind, int(x), int(y), int(state, 16) & 0xFF, int(button))
            for kind, x, y, state, button in re.findall(form, xev.text(), re.DOTALL)
        ]

    expected = [event for *_, events in actions for event in events]
    eventually(lambda: len(seen()) >= len(expected))
    assert seen() == expected


def test_a_screenshot_has_its_region_scale_and_format(desktop):
    desktop.terminal("echo '########'; cat")
    eventually(lambda: count_of(RED, desktop.picture()) and count_of(BLUE, desktop.picture()) > 4e5)
    whole = desktop.picture()
    assert whole.size == (800, 600)
    part = desktop.picture(region={"x": 5, "y": 3, "width": 60, "height": 20})
    assert count_of(RED, part) and part.tobytes() == whole.crop((5, 3, 65, 23)).tobytes()

    query = "region[y]=300&region[width]=800&region.height=300&scale=0.25&format=JPG"
    reply = ok(desktop.sandbox.api.get(f"{desktop.sandbox.path}/screenshot?{query}"))
    small = picture_in(reply)
    assert (reply["format"], small.size) == ("jpeg", (200, 75))
    assert small.getpixel((100, 30)) == pytest.approx(BLUE, abs=8)
    assert desktop.picture(format="webp", scale=1e-9).size == (1, 1)
    low, high = (ok(desktop.request("screenshot", format="jpeg", quality=q)) for q in (5, 95))
    assert len(low["image"]) < len(high["image"])


@pytest.mark.parametrize(
    "route, fields, words",
    [
        ("screenshot", {"region": {"x": 1, "width": 800, "height": 1}}, "screen is 800x600"),
        ("screenshot", {"scale": 0}, "scale must"),
        ("screenshot", {"scale": "nan"}, "scale must"),
        ("screenshot", {"scale": 50}, "scale must"),
        ("mouse", {"action": "click", "x": 800, "y": 0}, "x is 800, off the screen of 800x600"),
        ("mouse", {"action": "click", "x": 1}, "both x and y"),
        ("mouse", {"action": "move"}, "needs x and y"),
        ("mouse", {"action": "drag", "to_x": 1}, "to_x and to_y"),
        ("keyboard", {"action": "type"}, "takes text"),
        ("keyboard", {"action": "type", "text": "a\x07"}, "U+0007"),
        ("keyboard", {"action": "key", "key": "hello there"}, 'no key "hello there"'),
        ("keyboard", {"action": "hotkey", "keys": ["ctrl", ""]}, 'no key ""'),
        ("keyboard", {"action": "hotkey", "keys": ["a"] * 9}, "at most 8"),
    ],
)
def test_a_refusal_names_its_cause(shared, route, fields, words):
    assert words in refused(shared.request(route, **fields), 400, "VALIDATION_ERROR")["message"]


def test_what_is_typed_is_neither_in_the_audit_log_nor_among_the_processes(stack, desktop):
    desktop.keyboard("type", text="hunter2")
    sandbox = desktop.sandbox
    events = stack.sql(f"SELECT action, details FROM events WHERE sandbox_id = '{sandbox.id}'")
    assert {"action": "desktop.keyboard", "details": {"action": "type"}} in events
    assert "hunter2" not in json.dumps(events) + sandbox.api.get(f"{sandbox.path}/processes").text


def test_a_missing_program_or_a_bad_size_is_named(owner):
    bare = Desktop(owner.create(env={"PATH": "/nowhere"}))
    message = refused(bare.request("screenshot"), 400, "PROGRAM_MISSING")["message"]
    assert (
        "Xvfb, openbox" in message and "`make desktop`" in message and "apt-get install" in message
    )

    odd = Desktop(owner.create(env={"DESKTOP_SIZE": "large"}))
    assert "DESKTOP_SIZE" in refused(odd.request("screenshot"), 400, "VALIDATION_ERROR")["message"]
    assert "Xvfb" not in running_names(odd.sandbox)


PAGE = """<meta charset=utf-8><body style="margin:0">
<textarea style="width:100vw;height:100vh;border:0;background:#00f" oninput="
  console.log('typed ' + encodeURIComponent(value) + ' ');
  if (value.endsWith('.')) style.background = '#f00'"></textarea>"""


def test_a_form_in_chromium_takes_any_text(owner):
    desktop = Desktop(owner.create())
    ok(desktop.sandbox.write({"page.html": PAGE.encode()}))
    chromium = desktop.launch(
        "/usr/lib/chromium/chromium --no-sandbox --no-first-run --disable-gpu --kiosk --test-type"
        " --enable-logging=stderr --no-proxy-server --disable-background-networking page.html 2>&1",
        "chromium",
    )
    eventually(lambda: desktop.picture(scale=0.1).getpixel((60, 60)) == BLUE, seconds=90)
    desktop.mouse("click", x=600, y=400)
    desktop.keyboard("type", text="to be replaced")
    desktop.keyboard("hotkey", keys="Ctrl+A")
    text = LANGUAGES.replace("\t", "\n") + MANY_CHARACTERS + "."
    desktop.keyboard("type", text=text)

    eventually(lambda: desktop.picture(scale=0.1).getpixel((60, 60)) == RED, seconds=60)
    eventually(lambda: re.search(r"typed \S*\. ", chromium.text()))
    assert unquote(re.findall(r"typed (\S*) ", chromium.text())[-1]) == text
