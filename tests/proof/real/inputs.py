"""The files that the real programs work on. They are the same on every machine."""
import json
import math
import random
import shutil
import struct
import wave
from pathlib import Path

LUA = """
local function gives(n)
  return coroutine.wrap(function() for i = 1, n do coroutine.yield(i) end end)
end
for round = 1, 150 do
  local words = {}
  for i in gives(20) do words[i] = ("%x-%5.2f"):format(i * 2654435761 % 4093, math.sin(i + round)) end
  table.sort(words, function(a, b) return a:reverse() < b:reverse() end)
  local text = table.concat(words, " "):gsub("%d+", function(digits) return tonumber(digits) + 1 end)
  pcall(function() error({text}) end)
  load("return " .. round .. " * 2 + #'" .. text .. "'")()
end
"""

JAVASCRIPT = """
for (var i = 0; i < 3000; i++) {
  var words = JSON.stringify({a: i, b: [i / 7, "x" + i]}).split(/[,:]/).sort();
  try { words.map(function (word) { return word.toUpperCase(); }).none(); } catch (error) { String(error); }
}
"""

SHELL = """
f{n}() {{
  for x in "$@" $(seq {n}); do
    case ${{x%.*}} in a*|b) echo "$((x + {n}))" >&2 ;; *) [[ -n "$x" ]] && cat <(echo `date`) | wc -l ;; esac
  done
}}
"""


def _words(generator):
    vocabulary = [
        "".join(generator.choices("etaoinshrdlucm", k=generator.randint(2, 9))) for _ in range(3000)
    ]
    weights = [1 / rank for rank in range(1, len(vocabulary) + 1)]
    words = generator.choices(vocabulary, weights, k=50000)
    return [words[i : i + 10] for i in range(0, len(words), 10)]


def _image(generator, width, height):
    pixels = (
        (x * (colour + 1) + y * y // 97 + generator.getrandbits(4)) % 256
        for y in range(height)
        for x in range(width)
        for colour in range(3)
    )
    return f"P6\n{width} {height}\n255\n".encode() + bytes(pixels)


def _write_sound(generator, path):
    samples = (int(9000 * math.sin(i * i / 4e5) + generator.getrandbits(9)) for i in range(2 * 44100))
    with wave.open(str(path), "wb") as sound:
        sound.setparams((2, 2, 44100, 0, "NONE", ""))
        sound.writeframes(b"".join(struct.pack("<h", sample) for sample in samples))


def write_inputs(folder):
    generator = random.Random(1)
    lines = _words(generator)
    text = "".join(" ".join(line) + "\n" for line in lines)
    records = [
        {"id": i, "name": line[0], "tags": line[1:5], "size": i * 0.37} for i, line in enumerate(lines[:1500])
    ]
    elements = (f'<item id="{row["id"]}"><name>{row["name"]}</name></item>\n' for row in records)
    for name, contents in {
        "words.txt": text,
        "large.txt": text * 16,
        "records.json": json.dumps(records),
        "records.xml": f"<items>{''.join(elements)}</items>\n",
        "work.lua": LUA,
        "work.js": JAVASCRIPT,
        "numbers.gp": "for (i = 1, 60, print(nextprime(7^(100 + i)) % 97, sqrtint(3^(90 * i)) % 89))\n",
        "script.sh": "".join(SHELL.format(n=n) for n in range(400)),
    }.items():
        (folder / name).write_text(contents)
    (folder / "image.ppm").write_bytes(_image(generator, 512, 384))
    frame = b"FRAME\n" + _image(generator, 128, 49)[-128 * 96 * 3 // 2 :]
    (folder / "video.y4m").write_bytes(b"YUV4MPEG2 W128 H96 F25:1 C420jpeg\n" + frame * 2)
    (folder / "zeroes").write_bytes(bytes(24 << 20))
    _write_sound(generator, folder / "sound.wav")
    shutil.copy(Path(__file__).resolve().parents[1] / "programs/queries.sql", folder)
    (folder / "broken").mkdir()
    for i in range(300):  # each starts as a JPEG file does
        (folder / f"broken/{i:03}.jpg").write_bytes(b"\xff\xd8\xff\xe1" + generator.randbytes(90))
