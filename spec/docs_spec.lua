-- The manual's Lua, its links and its lists. The specs in spec/manual run the commands of its guides.
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local lope = require("lope")
local reader = require("spec.manual.reader")
local transcript = require("spec.manual.transcript")

--- The pages that are for looking things up, and so need show no command.
local REFERENCES = lists.index(h.words([[
  docs/architecture.md docs/formats.md docs/glossary.md docs/limits.md docs/lua.md docs/performance.md docs/spaces.md
]]))

local PAGES = lists.map(fs.list("docs"), function(name)
  return "docs/" .. name
end)
table.insert(PAGES, "README.md")

local function blocks_in(page, language)
  return lists.filter(transcript.blocks(page), function(block)
    return block.language == language
  end)
end

local function shows_output(page)
  return lists.any(blocks_in(page, "console"), function(block)
    return lists.any(transcript.commands(block.code), function(command)
      return command.shown[1]
    end)
  end)
end

--- The Lua blocks of a page, but for the files that its own commands use.
local function unused_lua(page)
  local commands = table.concat(lists.pluck(blocks_in(page, "console"), "code"))
  return lists.filter(blocks_in(page, "lua"), function(block)
    return not (block.file and commands:find(" " .. block.file, 1, true))
  end)
end

--- The anchors of a page's headings.
local function anchors(page)
  local found = {}
  for heading in h.read(page):gmatch("\n#+ ([^\n]+)") do
    found[heading:lower():gsub("[^%w -]", ""):gsub(" ", "-")] = true
  end
  return found
end

describe("the manual", function()
  for _, page in ipairs(PAGES) do
    if unused_lua(page)[1] then
      it("has Lua that runs: " .. page, function()
        local folder = h.folder()
        for _, block in ipairs(unused_lua(page)) do
          h.ok(folder, { h.write(folder .. "/" .. (block.file or "example.lua"), block.code) })
        end
      end)
    end
  end

  it("declares a step-wise environment that can be tuned", function()
    local block = lists.find(blocks_in("docs/flags.md", "lua"), function(each)
      return each.file == "counter.lua"
    end)
    assert.is_true(h.tune("--evals 5 --env counter.lua", h.folder({ [block.file] = block.code })).evaluations > 1)
  end)

  it("shows output in every guide, and has a spec follow each", function()
    local followed = lists.index(lists.join(reader.GUIDES.firmware, reader.GUIDES.programs, reader.GUIDES.policies))
    for _, page in ipairs(PAGES) do
      if page == "docs/python.md" then -- spec/python/test_manual.py follows it.
        assert.truthy(blocks_in(page, "pycon")[1], page .. " shows no session")
      elseif not REFERENCES[page] or blocks_in(page, "console")[1] then
        assert.is_true(shows_output(page), page .. " shows no command with its output")
        assert.truthy(followed[page], page .. " is not among the guides of spec/manual/reader.lua")
      end
    end
  end)

  it("names everything in the module, and every page", function()
    for name in pairs(getmetatable(lope).names) do
      h.contains(h.read("docs/lua.md"), "lope." .. name)
    end
    for _, name in ipairs(fs.list("docs")) do
      h.contains(h.read("README.md"), "docs/" .. name)
    end
  end)

  it("links only to pages and headings that exist", function()
    for _, page in ipairs(PAGES) do
      for file, anchor in h.read(page):gmatch("%]%(([%w./-]*)#?([%w-]*)%)") do
        local target = file == "" and page or fs.folder(page) .. "/" .. file
        local link = ("%s links to %s#%s"):format(page, file, anchor)
        assert.truthy(h.exists(target), link)
        assert.truthy(anchor == "" or anchors(target)[anchor], link)
      end
    end
  end)

  it("has a man page with every command", function()
    local commands = h.ok(h.root, "--help"):match("\nCommands:(.*)")
    for name in commands:gmatch("\n  (%l+)") do
      assert.matches('\n%.B[IR]? "?' .. name .. "%s", h.read("bindings/packaging/lope.1"))
    end
  end)
end)

describe("the comparison of a guide with real output", function()
  local OUTPUT = [[
sort: size
  clang -Oz  1200 bytes
  tuned      1100 bytes  8.3% smaller

Search  1 candidate in 0.5 s (functions, seed 0)
Files   /tmp/a1/tuned.o
]]

  it("ignores numbers, paths, spacing and the lines that are left out", function()
    local shown = { "sort: size", " tuned 97 bytes 10.0% smaller", "...", "Files /home/me/tuned.o" }
    assert.is_nil(transcript.missing(shown, OUTPUT))
    assert.is_nil(transcript.missing({ "Search 300 candidates in 10.0 s (functions, seed 7)" }, OUTPUT))
  end)

  it("finds a changed word, a lost word and a line out of order", function()
    assert.equal("sort: speed", transcript.missing({ "sort: speed" }, OUTPUT))
    assert.equal("clang -Oz 0", transcript.missing({ "clang -Oz 1200" }, OUTPUT))
    assert.equal("sort: size", transcript.missing({ "clang -Oz 1200 bytes", "sort: size" }, OUTPUT))
  end)

  it("wants the lines that follow a gain, unless there was none", function()
    local shown = { "Why lope explain lope-out" }
    assert.equal(shown[1], transcript.missing(shown, OUTPUT))
    assert.is_nil(transcript.missing(shown, "tuned 1200 bytes no gain: the baseline stands"))
  end)
end)
