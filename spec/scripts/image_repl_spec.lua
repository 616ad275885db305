-- Exploring an image in the REPL.
local board = require("spec.support.board")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")

--- The size of the image that the user's own command builds now.
local function rebuilt(folder)
  h.output({ "sh", "build.sh", "fw" }, { directory = folder })
  return h.size(folder .. "/fw.elf")
end

describe("the REPL, on an image,", function()
  local folder = board.options("clang").directory
  local path, baseline = folder .. "/lope-tuning.json", nil
  local function session(lines, where)
    return h.ok(where or folder, {}, { input = table.concat(lines, "\n") .. "\n" })
  end
  local function store(name)
    local making = ('env = lope.make("image", { build = "sh build.sh %s", image = "%s.elf" })'):format(name, name)
    return session({ making, "set level=size", "save lope-tuning.json" })
  end
  local stored
  lazy_setup(function()
    baseline = rebuilt(folder)
    h.contains(store("fw"), "the audit passes")
    stored = h.read(path)
  end)
  before_each(function()
    h.write(path, stored)
  end)

  it("loads a tuning file from anywhere, changes its settings, and stores what the build then gives", function()
    local printed, complained = session({
      "load " .. path,
      "diff asm checksum",
      "set fn:no-outline:scale drop:gvn @sums.c:drop:licm",
      "unset drop:gvn",
      "set drop:sroa",
      "undo",
      "sizes",
      "help @sums.c:drop:licm",
      'print("completed " .. require("lope.repl").complete("set @su"))',
      "save plain.json",
      "reset",
      "load plain.json",
      "save lope-tuning.json",
    }, h.folder())
    h.contains(complained, "running the build that lope-tuning.json has stored: sh build.sh fw")
    assert.is_nil(complained:find("error"), complained)
    local size = rebuilt(folder)
    for _, part in ipairs({ "@@ checksum", "undid a change", size .. "  in the region FLASH, of 65536", "wrote " .. path }) do
      h.contains(printed, part)
    end
    h.contains(printed, "@sums.c:drop:licm takes")
    h.contains(printed, "completed ms.c:\n")
    h.contains(printed, ("fw.elf: %d bytes, against %d untuned"):format(size, baseline))

    printed = session({ "load lope-tuning.json", "settings", "reset", "save lope-tuning.json" })
    h.contains(printed, "\n@sums.c:drop:licm\n")
    assert.is_nil(printed:find("drop:gvn") or printed:find("drop:sroa"))
    assert.equal(baseline, rebuilt(folder))
  end)

  it("says what cannot be done, and leaves the file as it was", function()
    local refusals = {
      { "save lope-tuning.json", "env is no image" },
      { "load absent/lope-tuning.json", "there is no 'absent/lope-tuning.json'" },
      { "load copy.json", "'copy.json' is a tuning file" },
      { "load lope-tuning.json fv.elf", "did you mean 'fw.elf'" },
      { "load lope-tuning.json", "running the build" },
      { "save x.ll", "an image cannot be saved as 'x.ll'" },
      { "save folder", "an image cannot be saved as 'folder'" },
      { "save ../lope-tuning.json", "belong in " .. path },
      { "diff ir", "has no IR" },
      { "set @sum.c:drop:gvn", "unknown unit 'sum.c'; did you mean 'sums.c'" },
      { "set @sums.c:drop:gvm", "did you mean 'drop:gvn'" },
    }
    h.write(folder .. "/copy.json", stored)
    local _, complained = session(lists.pluck(refusals, 1))
    for _, refusal in ipairs(refusals) do
      h.contains(complained, refusal[2])
    end
    assert.equal(stored, h.read(path))
  end)

  it("asks which of several images, and does not write over another's newer settings", function()
    store("boot")
    local printed, complained = session({
      "load lope-tuning.json",
      "load lope-tuning.json boot.elf",
      "boot = env",
      "load lope-tuning.json fw.elf",
      "set drop:gvn",
      "save lope-tuning.json",
      "env = boot",
      "save lope-tuning.json",
    })
    h.contains(complained, "has several images; add the name of one")
    h.contains(printed, "boot.elf: size")
    h.contains(complained, "another image in lope-tuning.json has changed since 'boot.elf' was opened")
    h.contains(h.read(path), "drop:gvn")
  end)

  it("asks for the build that a file of format 2 lacks, and then loads it", function()
    local old = h.json(path)
    old.format, old.images[1].build = 2, nil
    lope.json.write(path, old)
    local _, complained = session({ "load lope-tuning.json" })
    local advice = assert(complained:match("env = [^\n]*")):gsub("COMMAND", "sh build.sh fw")
    h.contains(session({ advice, "load lope-tuning.json" }), "with 1 setting")
  end)
end)
