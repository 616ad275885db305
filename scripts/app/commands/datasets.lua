--- lope datasets: lists, adds, installs, removes and packs sets of benchmarks.
local cli = require("lope.cli")
local errors = require("lope.util.errors")
local lope = require("lope")
local text = require("lope.util.text")

local actions = {}

function actions.list(given)
  if given.name then
    local dataset, left = lope.datasets.get(given.name), math.huge
    left = dataset.kind == "generator" and 10 or left
    for uri in dataset:uris() do
      io.write(text.printable(uri), "\n")
      left = left - 1
      if left == 0 then
        return print("...")
      end
    end
    return
  end
  local rows = { { "dataset", "benchmarks", "state", "description" } }
  for _, dataset in ipairs(lope.datasets.list({ deprecated = given.all })) do
    local size = dataset.kind == "generator" and "endless" or dataset.count or "?"
    local state = dataset.kind == "pack" and (dataset.trusted and "trusted" or "sandboxed")
      or dataset:installed() and "installed"
      or "-"
    local tuners = dataset.tuners and dataset:tuners()[1] and "; tuners: " .. table.concat(dataset:tuners(), ", ") or ""
    rows[#rows + 1] =
      { dataset.name, size, state, dataset.description .. tuners .. (dataset.deprecated and " (deprecated)" or "") }
  end
  print(text.columns(rows, "lr"))
end

function actions.add(given)
  local pack = errors.expect(lope.datasets.add(given.source, { sha256 = given.sha256, trust = given.trust }))
  local name, tuner = pack.name:match("://(.*)"), pack:tuners()[1]
  local programs, tuners = text.count(pack:size(), "program"), text.count(#pack:tuners(), "tuner")
  print(("Added %s: %s, %s."):format(pack.name, programs, tuners))
  if not pack.trusted then
    print(
      ("Its Lua runs in a sandbox and its programs are not run. Read %s, then add it with --trust."):format(pack:root())
    )
  end
  print("Try: " .. text.printable(text.command({
    "lope",
    "tune",
    name .. "/" .. pack:paths()(),
    tuner and "--tuner",
    tuner and name .. ":" .. tuner,
  })))
end

function actions.install(given)
  for _, name in ipairs(given.names) do
    local dataset = lope.datasets.get(name)
    errors.expect(dataset:install({ archive = given.archive }))
    print(dataset.name .. " is installed.")
  end
end

function actions.remove(given)
  for _, name in ipairs(given.names) do
    local dataset = lope.datasets.get(name)
    errors.expect(dataset:remove())
    print(dataset.name .. " is removed.")
  end
end

function actions.pack(given)
  local path, sha256 = lope.datasets.pack(given.folder, { output = given.output, trust = given.trust })
  print(("%s  %s"):format(sha256, errors.expect(path, sha256)))
end

---@param argv string[]
return function(argv)
  local parser = cli.parser("datasets", "Manages sets of benchmarks."):command_target("action"):require_command(false)
  local function command(name, description)
    local sub = parser:command(name, description)
    sub.error = parser.error
    return sub
  end
  local list = command("list", "List the datasets, or the benchmarks of one.")
  list:argument("name"):args("?")
  list:flag("--all", "Include deprecated datasets.")
  local add = command("add", "Add a pack from a folder, an archive or a URL.")
  add:argument("source")
  add:option("--sha256", "The digest that `pack` printed.")
  add:flag("--trust", "Let its Lua, its flags and its programs do whatever you can.")
  local install = command("install", "Download and unpack datasets. Using one does this too.")
  install:argument("names"):args("+")
  install:option("--archive", "A local copy of the archive.")
  command("remove", "Remove installed datasets or added packs."):argument("names"):args("+")
  local pack = command("pack", "Write a folder as a reproducible archive, and print its SHA-256.")
  pack:argument("folder")
  pack:option("-o --output --out", "Default: NAME.tar.gz.")
  pack:flag("--trust", "Run its dataset.lua outside the sandbox.")

  local given = parser:parse(argv)
  actions[given.action or "list"](given)
  return 0
end
