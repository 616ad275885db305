local h = require("spec.support")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local tuning_file = require("lope.build.tuning_file")

local function random_tuning(random, count)
  local function edits()
    local drawn = {}
    for _ = 1, random:integer(0, 4) do
      drawn["-f" .. random:integer(5)] = random:choice({ "on", "off", 3, true, false })
    end
    return drawn
  end
  local image = { name = "fw.elf", file = "fw.elf", compiler = "gcc 12", baseline = 9, best = 8, way = "units" }
  local tuning = { images = { lists.merge(image, { edits = edits() }) }, units = {} }
  for i = 1, count do
    local own = edits()
    local unit = { file = ("src/%04d é\"/u%d.c"):format(i, i % 7), output = i .. ".o", image = "fw.elf", compiler = "gcc 12" }
    tuning.units[i] = lists.merge(unit, { flags = "a", source = "b", edits = next(own) and own or nil })
  end
  return tuning
end

describe("a tuning file", function()
  it("gives back each unit's settings, whichever of them its image shares", function()
    local random = lope.random(19)
    for _ = 1, 200 do
      local tuning = random_tuning(random, 4)
      assert.same(tuning, tuning_file.parse(tuning_file.format(tuning), "file"))
    end
  end)

  it("holds a setting that all units share once", function()
    local tuning = random_tuning(lope.random(1), 5)
    for _, entry in ipairs(lists.join(tuning.images, tuning.units)) do
      entry.edits = { ["-fgcse"] = "off" }
    end
    assert.equal(1, select(2, tuning_file.format(tuning):gsub("fgcse", "")))
  end)

  it("means the same in any layout, also where it is large enough to be indexed", function()
    for _, count in ipairs({ 10, 400 }) do
      local tuning = random_tuning(lope.random(count), count)
      local written = tuning_file.format(tuning)
      local wanted = lists.filter(tuning.units, function(unit)
        return unit.file:find("u3%.c$")
      end)
      local layouts = { written, json.pretty(json.decode(written)), json.encode(json.decode(written)) }
      table.insert(layouts, "\xEF\xBB\xBF" .. written:gsub("\n", "\r\n"):gsub("/", "\\/"))
      for _, layout in ipairs(layouts) do
        local path = h.write(h.folder() .. "/lope-tuning.json", layout)
        assert.same({ wanted, wanted }, { tuning_file.units_named(path, "u3.c"), tuning_file.units_named(path, "u3.c") })
      end
    end
  end)
end)
