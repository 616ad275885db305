local fs = require("lope.util.fs")
local h = require("spec.support")
local lope = require("lope")

local SIZES = [[
for uri in lope.datasets.get("mine-v0"):uris() do
  local env <close> = lope.make("llvm", { benchmark = uri, jobs = 1 })
  print(uri, env:observe("Ir"):match("ret i32 (%d+)"), env:observe("Ir"):match('triple = "(%a+)'))
end]]

local function project()
  local folder = h.folder()
  for _, name in ipairs({ "src", ".config", "out" }) do
    fs.make_folder(folder .. "/" .. name)
  end
  h.write(folder .. "/.config/base.h", "#define BASE 100\n")
  h.write(folder .. "/src/a.c", '#include <string.h>\n#include "base.h"\nint a(void) { return BASE + N; }\n')
  h.write(folder .. "/src/bad.c", "int bad(void) { return nowhere; }\n")
  return folder, { environment = { "LOPE_HOME=" .. h.folder() } }
end

describe("lope datasets make", function()
  it("packs each unit of a compile_commands.json with its own flags, and needs the project no more", function()
    local folder, options = project()
    local entries = {}
    for i, command in ipairs({
      "gcc -O2 -I../.config -DN=1 -fipa-pta -MD -c ../src/a.c -o a1.o",
      "gcc -isystem ../.config -DN=2 -flto -c ../src/a.c -o a2.o",
      "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -I ../.config -DN=3 -c ../src/a.c -o a3.o",
      "gcc -c ../src/bad.c",
    }) do
      entries[i] = { directory = folder .. "/out", file = command:match("%S+%.c%f[ \0]"), command = command }
    end
    lope.json.write(folder .. "/out/compile_commands.json", entries)
    local made = lope.json.decode((h.ok(folder, "datasets make mine-v0 --project out --jobs 1 --json", options)))
    assert.equal(3, made.count)
    assert.matches("bad%.c is left out: .*nowhere", made.notes[1])
    h.contains(made.notes[2], "-fipa-pta")
    fs.remove(folder)
    local printed = h.ok("/", { "-e", SIZES }, options)
    for _, pattern in ipairs({ "\t101\t", "\t102\t", "\t103\tthumbv" }) do
      h.contains(printed, pattern)
    end
  end)

  it("packs the units of a recorded build, and writes over nothing", function()
    local folder, options = project()
    local build = ("%s/bin/lope cc gcc -I.config -DN=7 -c src/a.c -o out/a.o"):format(h.prefix)
    h.refuses(1, "'src' is in the way", folder, { "datasets", "make", "mine-v0", "--build", build, "--out", "src" })
    h.refuses(1, "compiled nothing through lope cc", folder, "datasets make mine-v0 --build true", options)
    h.contains(h.ok(folder, { "datasets", "make", "mine-v0", "--build", build, "--out", "pack" }, options), "1 program")
    h.contains(h.ok("/", { "-e", SIZES }, options), "benchmark://mine-v0/a\t107")
    h.contains(h.ok(folder, "datasets pack pack"), "mine-v0.tar.gz")
  end)
end)
