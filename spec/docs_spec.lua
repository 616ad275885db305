local fs = require("lope.util.fs")
local h = require("spec.support")
local lope = require("lope")

--- The code blocks of a page in one language. One whose first line names a file is that file.
local function blocks(page, language)
  local list = {}
  for code in h.read(page):gmatch("```" .. language .. "\n(.-)```") do
    list[#list + 1] = { code = code, file = code:match("^%-%- (%S+%.lua)\n") }
  end
  return list
end

describe("the manual", function()
  for _, name in ipairs(fs.list("docs")) do
    local page = "docs/" .. name
    if blocks(page, "lua")[1] then
      it("has Lua that runs: " .. name, function()
        local folder = h.folder()
        for _, block in ipairs(blocks(page, "lua")) do
          h.ok(folder, { h.write(folder .. "/" .. (block.file or "example.lua"), block.code) })
        end
        for _, block in ipairs(name == "tutorial.md" and blocks(page, "sh") or {}) do
          h.output(
            { "sh", "-ec", block.code },
            { directory = folder, environment = { "PATH=" .. h.prefix .. "/bin:" .. os.getenv("PATH"), "CHECKOUT=" .. h.root } }
          )
        end
      end)
    end
  end

  it("has a README whose Lua runs", function()
    local folder = h.folder()
    h.ok(folder, { h.write(folder .. "/policy.lua", blocks("README.md", "lua")[1].code) })
  end)

  it("declares environments that can be tuned", function()
    local folder = h.folder({ ["matmul.c"] = "int main(void) { return TILE % UNROLL; }" })
    for _, block in ipairs(blocks("docs/flags.md", "lua")) do
      if block.file then
        h.write(folder .. "/" .. block.file, block.code)
        assert.is_true(h.tune("--evals 5 --env " .. block.file, folder).evaluations > 1)
      end
    end
  end)

  it("names everything in the module, and links only to pages that exist", function()
    for name in pairs(getmetatable(lope).names) do
      h.contains(h.read("docs/lua.md"), "lope." .. name)
    end
    for _, name in ipairs(fs.list("docs")) do
      h.contains(h.read("README.md"), "docs/" .. name)
      for target in h.read("docs/" .. name):gmatch("%]%(([%w-]+%.md)") do
        assert.truthy(h.exists("docs/" .. target), target)
      end
    end
  end)
end)
