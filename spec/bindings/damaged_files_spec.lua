local Random = require("lope.util.random")
local h = require("spec.support")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

--- A copy of a stored sample, in a new folder.
local function copy(sample)
  local folder = h.folder()
  h.output({ "cp", "-r", h.data("formats/1/" .. sample), folder .. "/copy" })
  return folder
end

describe("a damaged file", function()
  for _, file in ipairs({ "tune/result.json", "experiment/config.json", "experiment/details-001.json" }) do
    it("is reported or named, whichever field is wrong: " .. file, function()
      local folder, random = copy(file:match("^%a+")), Random.new(1)
      local path = folder .. "/copy/" .. file:match("[^/]*$")
      local whole, refused = json.read(path), 0
      for _, field in ipairs(lists.keys(whole)) do
        h.write(path, json.encode(lists.merge(whole, { [field] = random:choice({ "x", -1.5, true, { { 1 } } }) })))
        local result = h.lope(folder, "report copy")
        assert.is_nil(result.stderr:find("traceback"), result.stderr)
        refused = refused + (result.stderr:find("is damaged: " .. field, 1, true) and 1 or 0)
      end
      assert.is_true(refused >= 3)
    end)
  end

  it("of an added pack costs only that pack", function()
    local folder = copy("home")
    h.write(folder .. "/copy/data/packs/sample-v0/installed.json", '{ "format": 1, "prefix": "." }')
    local printed, said = h.ok(folder, "datasets list", { environment = { "LOPE_HOME=" .. folder .. "/copy" } })
    h.contains(said, "installed.json' is damaged: manifest is missing")
    h.contains(printed, "starter-v0")
  end)
end)

describe("a wrong declaration", function()
  for message, source in pairs({
    ["constraint 1 must be a function"] = [[return {
      parameters = { require("lope").parameters.boolean("b") }, constraints = { "b" }, objectives = { c = os.clock },
    }]],
    ["the objective n gave a table"] = [[return {
      actions = { "a" }, start = function() return 1 end, step = function() return {} end,
      observations = { n = function(n) return n end },
    }]],
  }) do
    it("is named: " .. message, function()
      h.refuses(2, message, h.folder({ ["env.lua"] = source }), "tune --env env.lua --evals 3")
    end)
  end
end)
