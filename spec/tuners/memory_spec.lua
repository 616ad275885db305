local Memory = require("lope.search.memory")
local Notebook = require("lope.util.notebook")
local batches = require("lope.batches")
local board = require("spec.support.board")
local candidates = require("lope.candidates")
local fs = require("lope.util.fs")
local h = require("spec.support")
local lope = require("lope")

local SOURCE = [[
#include "step.h"
int sum(const int *values, int count) {
  int total = 0;
  for (int i = 0; i < count; i += STEP) total += values[i] > 9 ? values[i] * 5 : values[i] / 3;
  return total;
}
]]

local function project()
  return h.folder({ ["sum.c"] = SOURCE, ["step.h"] = "#define STEP 1\n" })
end

--- The result of a search in a folder, whose cache is in that folder too.
local function tune(folder, arguments, setting)
  h.ok(folder, "tune sum.c --jobs 1 " .. arguments, { environment = { "LOPE_HOME=" .. folder .. "/home", setting } })
  return h.json(folder .. "/lope-out/result.json")
end

local function outcome(result)
  return { result.best, result.configuration, result.evaluations, result.probes }
end

for _, env in ipairs({ "llvm", "gcc" }) do
  describe("a second search with " .. env, function()
    it("recalls the first's sizes and ends where it did, until a header or a flag changes", function()
      local folder, arguments = project(), "--evals 14 --env " .. env
      local cold, warm = tune(folder, arguments), tune(folder, arguments)
      assert.is_nil(cold.recalled)
      assert.is_true(warm.recalled >= 12)
      assert.same(outcome(cold), outcome(warm))

      arguments = "--evals 2 --env " .. env
      assert.is_nil(tune(folder, arguments, "LOPE_MEMORY=off").recalled)
      assert.is_nil(tune(folder, arguments .. " -- -fwrapv").recalled)
      h.write(folder .. "/step.h", "#define STEP 2\n")
      assert.is_nil(tune(folder, arguments).recalled)
    end)
  end)
end

describe("a search", function()
  it("gives the same with a cache that is damaged, has no room or cannot be written", function()
    local folder = project()
    local cold, store = tune(folder, "--evals 4"), folder .. "/home/cache/built-1"
    for _, name in ipairs(fs.list(store)) do
      h.write(store .. "/" .. name, h.read(store .. "/" .. name):sub(1, -2))
    end
    local damaged = tune(folder, "--evals 4", "LOPE_CACHE_BYTES=1")
    assert.same({}, fs.list(store))
    fs.remove(store)
    h.write(store, "a file in the folder's place")
    assert.is_nil(damaged.recalled)
    assert.same({ outcome(cold), outcome(cold) }, { outcome(damaged), outcome(tune(folder, "--evals 4")) })
  end)

  it("that has a time starts from the last one's best", function()
    local options = { benchmark = h.root .. "/datasets/starter-v0/graph.c", evals = 12 }
    local first = lope.tune(options)
    options.evals, options.time = nil, 600
    local asked
    options.on_tick = function(saved)
      asked = asked or saved > 0 and saved
      assert(not asked, "enough")
    end
    h.raises("enough", lope.tune, options)
    assert.equal(first.baseline - first.best, asked)
  end)
end)

describe("a second search of an image", function()
  for toolchain, edit in pairs({ lto = { "link.ld", "64K", "32K" }, gcc = { "sums.c", "* 31", "* 33" } }) do
    it(("recalls the first's sizes with %s, until %s changes"):format(toolchain, edit[1]), function()
      local options = board.options(toolchain)
      local function search(evals)
        os.remove(options.directory .. "/lope-tuning.json")
        local env <close> = lope.make("image", options)
        return lope.tune({ env = env, evals = evals })
      end
      local cold, warm = search(4), search(4)
      assert.is_true(warm.recalled >= 4)
      assert.same(outcome(cold), outcome(warm))
      local path = options.directory .. "/" .. edit[1]
      h.write(path, (h.read(path):gsub(edit[2]:gsub("%p", "%%%0"), edit[3])))
      assert.is_nil(search(2).recalled)
    end)
  end
end)

describe("a remembered candidate", function()
  local CANDIDATE = candidates.configuration({ ["drop:gvn"] = true })

  --- Measures and vets the candidate in a new search, whose builds have this size and fail the audit.
  local function verdict(content, size)
    local objective = {
      name = "size",
      content = function()
        return content
      end,
      submit = function()
        return batches.map(batches.serial(1, tostring), function()
          return size, nil, { product = "the object" }
        end)
      end,
      vet = function(_, product)
        return { error_details = product .. " fails" }
      end,
    }
    local memory = Memory.open({ name = "llvm", compiler_version = "1", benchmark = {} }, objective, {})
    local wrapped = memory:wrap(objective)
    local costs, _, details = batches.complete(wrapped.submit({ CANDIDATE }))
    local failure = wrapped.vet(CANDIDATE, details[1].product)
    memory:save(nil, 0, 0)
    return { costs[1], memory.recalled, failure.error_details }
  end

  it("is built again for its audit, and is forgotten if its size is then another", function()
    local content = h.folder()
    assert.same({ 10, 0, "the object fails" }, verdict(content, 10))
    assert.same({ 10, 1, "the object fails" }, verdict(content, 10))
    assert.same({ 10, 1, "its size is not the one that was remembered" }, verdict(content, 11))
    assert.same({ 11, 0, "the object fails" }, verdict(content, 11))
  end)
end)

describe("a notebook", function()
  it("keeps the notes of two searches that ran at once", function()
    local key = h.folder()
    local one, other = Notebook.open(key), Notebook.open(key)
    one:put("a", "1")
    other:put("b", "2")
    one:save()
    other:save()
    local later = Notebook.open(key)
    assert.same({ "1", "2" }, { later:get("a"), later:get("b") })
  end)

  it("drops its oldest notes when it is full", function()
    local key, megabyte = h.folder(), ("x"):rep(1 << 20)
    local notebook = Notebook.open(key)
    for i = 1, 18 do
      notebook:put("note " .. i, megabyte)
    end
    notebook:save()
    local later = Notebook.open(key)
    assert.same({ false, true }, { later:get("note 1") ~= nil, later:get("note 18") ~= nil })
  end)
end)
