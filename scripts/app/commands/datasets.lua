--- lope datasets: lists, makes, adds, installs, removes and packs sets of benchmarks.
local cli = require("lope.cli")
local errors = require("lope.util.errors")
local lists = require("lope.util.lists")
local lope = require("lope")
local text = require("lope.util.text")

local MOST_GENERATED = 10

--- Each prints its lines through `say`, and returns what --json prints in their place.
---@type table<string, fun(given: table, say: fun(line: string)): table>
local actions = {}

---@param dataset lope.Dataset
---@return table
local function describe(dataset)
  local pack = dataset --[[@as lope.Pack]]
  return {
    name = dataset.name,
    kind = dataset.kind,
    description = dataset.description,
    license = dataset.license,
    deprecated = dataset.deprecated,
    count = dataset.count,
    installed = dataset:installed(),
    trusted = dataset.trusted or false,
    tuners = lope.json.array(dataset.kind == "pack" and pack:tuners() or {}),
  }
end

local function list_benchmarks(given, say)
  local dataset, uris, count = lope.datasets.get(given.name), lope.json.array({}), 0
  for uri in dataset:uris() do
    say(text.printable(uri))
    count = count + 1
    uris[count] = given.json and uri or nil
    if dataset.kind == "generator" and count == MOST_GENERATED then
      say("...")
      break
    end
  end
  return lists.merge(describe(dataset), { benchmarks = uris })
end

function actions.list(given, say)
  if given.name then
    return list_benchmarks(given, say)
  end
  local listed = lists.map(lope.datasets.list({ deprecated = given.all }), describe)
  local rows = { { "dataset", "benchmarks", "state", "description" } }
  for i, about in ipairs(listed) do
    local size = about.kind == "generator" and "endless" or about.count or "?"
    local state = about.installed and "installed" or "-"
    if about.kind == "pack" then
      state = about.trusted and "trusted" or "sandboxed"
    end
    local tuners = about.tuners[1] and "; tuners: " .. table.concat(about.tuners, ", ") or ""
    rows[i + 1] =
      { about.name, size, state, about.description .. tuners .. (about.deprecated and " (deprecated)" or "") }
  end
  say(text.columns(rows, "lr"))
  return { datasets = listed }
end

---@param pack lope.Pack
---@param say fun(line: string)
local function announce(pack, say)
  local name, tuner = pack.name:match("://(.*)"), pack:tuners()[1]
  local programs, tuners = text.count(pack:size(), "program"), text.count(#pack:tuners(), "tuner")
  say(("Added %s: %s, %s."):format(pack.name, programs, tuners))
  if not pack.trusted then
    say("Its Lua runs in a sandbox and its programs are not run.")
    say(("To lift that, read %s and add it again with --trust."):format(pack:root()))
  end
  local words = { "lope", "tune", name .. "/" .. pack:paths()(), tuner and "--tuner", tuner and name .. ":" .. tuner }
  say("Try: " .. text.printable(text.command(words)))
end

function actions.add(given, say)
  if given.source:find("compile_commands%.json$") then
    errors.misuse("that is not a pack; try lope datasets make mine-v0 --project %s", text.quote(given.source))
  end
  local pack = errors.expect(lope.datasets.add(given.source, { sha256 = given.sha256, trust = given.trust }))
  announce(pack, say)
  return describe(pack)
end

function actions.make(given, say)
  local pack, notes = lope.make_dataset({
    name = given.name,
    project = given.project,
    build = given.build,
    out = given.out,
    jobs = given.jobs,
  })
  for _, note in ipairs(notes) do
    say(text.printable(note))
  end
  announce(pack, say)
  return lists.merge(describe(pack), { notes = lope.json.array(notes) })
end

function actions.install(given, say)
  return {
    datasets = lists.map(given.names, function(name)
      local dataset = lope.datasets.get(name)
      errors.expect(dataset:install({ archive = given.archive }))
      say(dataset.name .. " is installed.")
      return describe(dataset)
    end),
  }
end

function actions.remove(given, say)
  return {
    removed = lists.map(given.names, function(name)
      local dataset = lope.datasets.get(name)
      errors.expect(dataset:remove())
      say(dataset.name .. " is removed.")
      return dataset.name
    end),
  }
end

function actions.pack(given, say)
  local path, sha256 = lope.datasets.pack(given.folder, { output = given.output, trust = given.trust })
  say(("%s  %s"):format(sha256, errors.expect(path, sha256)))
  return { path = path, sha256 = sha256 }
end

---@param argv string[]
return function(argv)
  local parser = cli.parser("datasets", "Manages sets of benchmarks."):command_target("action"):require_command(false)
  parser:flag("--json", "Print the result as JSON, and nothing else."):target("json_first")
  local function command(name, description)
    local sub = parser:command(name, description)
    sub.error = parser.error
    sub:flag("--json", "Print the result as JSON, and nothing else.")
    return sub
  end
  local list = command("list", "List the datasets, or the benchmarks of one.")
  list:argument("name"):args("?")
  list:flag("--all", "Include deprecated datasets.")
  local make = command("make", "Make a pack of a project's units, each with its own flags, and add it.")
  make:argument("name", "Such as mine-v0.")
  make:option("--project", "A compile_commands.json, or its folder.")
  make:option("--build", "Or the command that builds everything, with lope cc before the compiler.")
  make:option("--out", "Also leave the pack in this new folder, to edit or to share.")
  make:option("--jobs", "Compilations at once. Default: one for each core."):convert(cli.number("--jobs", "count"))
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
  given.json = given.json or given.json_first
  local result = actions[given.action or "list"](given, given.json and function() end or print)
  if given.json then
    cli.print_json(lists.merge(result, { format = 1 }))
  end
  return 0
end
