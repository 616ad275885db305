--- The real C files that training and the benchmarks read where Debian puts them. The two sets
--- share no file.
local lfs = require("lfs")
local lope = require("lope")

local programs = {}

local ZLIB, STB = "/usr/share/doc/zlib1g-dev/examples/", "/usr/include/stb/"

programs.CORTEX_M4 = { "--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-isystem/usr/include/newlib" }

---@class lope.ListedProgram
---@field name string
---@field path string
---@field sources string[]? All of a group, of which `path` is the first.
---@field flags string[]
---@field hosted boolean? It needs POSIX or zlib's headers, so it is not built for Cortex-M.

---@return lope.ListedProgram
local function stb(name, ...)
  local flags = { "-xc", ("-DSTB_%s_IMPLEMENTATION"):format(name:upper()), ... }
  return { name = "stb_" .. name, path = ("%sstb_%s.h"):format(STB, name), flags = flags }
end

---@return lope.ListedProgram
local function zlib(name)
  return { name = name, path = ZLIB .. name .. ".c", flags = {}, hosted = name ~= "enough" }
end

--- What docs/performance.md measures. Needs zlib1g-dev, libstb-dev and libnewlib-dev.
programs.corpus = {
  zlib("enough"),
  zlib("gun"),
  zlib("gzappend"),
  zlib("gzjoin"),
  zlib("gzlog"),
  zlib("zran"),
  stb("c_lexer"),
  stb("ds"),
  stb("dxt", "-include", "string.h"),
  stb("hexwave"),
  stb("rect_pack"),
  stb("image_write"),
}

programs.large = stb("image")

--- Debian's patch to Lua wants a header from that folder.
local LUA_FLAGS, YAML_FLAGS = { "-idirafter/usr/include/x86_64-linux-gnu" }, { '-DYAML_VERSION_STRING=""' }

--- Where `apt-get source` has put a package.
---@param sources string
---@param package string
---@return string
local function root_of(sources, package)
  for name in lfs.dir(sources) do
    if name:find(package .. "-", 1, true) == 1 then
      return sources .. "/" .. name
    end
  end
  error(("run apt-get source %s in %s"):format(package, sources))
end

--- What the priors for single files are trained on.
---@param sources string A folder of Debian's source packages.
---@return lope.ListedProgram[]
function programs.training(sources)
  local list =
    { zlib("gznorm"), zlib("minigzip"), stb("perlin"), stb("divide"), stb("include", "-DSTB_INCLUDE_LINE_NONE") }
  for _, package in ipairs({
    {
      "lua5.4",
      "/src/",
      { "lfunc", "lstring", "lundump", "ltablib", "lutf8lib", "lobject", "ltable", "lmathlib" },
      LUA_FLAGS,
    },
    { "bzip2", "/", { "huffman", "bzip2recover" }, {} },
    { "libyaml", "/src/", { "reader", "dumper" }, YAML_FLAGS },
  }) do
    local root = root_of(sources, package[1])
    for _, name in ipairs(package[3]) do
      local flags = { "-I" .. root .. "/include", table.unpack(package[4]) }
      list[#list + 1] = { name = name, path = root .. package[2] .. name .. ".c", flags = flags }
    end
  end
  for _, name in ipairs({ "codec", "graph", "matrix", "parser", "protocol" }) do
    local starter = lope.datasets.get("starter-v0"):benchmark(name)
    list[#list + 1] = { name = name, path = starter.directory .. "/" .. starter.sources[1], flags = {} }
  end
  return list
end

--- What the priors for large files are trained on: each has 6 to 25 KB of code.
---@param sources string
---@return lope.ListedProgram[]
function programs.training_large(sources)
  local list = {}
  for _, package in ipairs({
    { "lua5.4", "/src/", "lstrlib lcode lgc lapi", LUA_FLAGS },
    { "bzip2", "/", "bzlib", {} },
    { "libyaml", "/src/", "parser", YAML_FLAGS },
    { "cjson", "/", "cJSON", {} },
  }) do
    local root = root_of(sources, package[1])
    for name in package[3]:gmatch("%S+") do
      local flags = { "-I" .. root .. "/include", table.unpack(package[4]) }
      table.insert(list, { name = name, path = root .. package[2] .. name .. ".c", flags = flags })
    end
  end
  return list
end

--- What the priors for images are trained on: groups of files, each with 10 to 25 KB of code.
---@param sources string
---@return lope.ListedProgram[]
function programs.training_groups(sources)
  local list = {}
  for _, group in ipairs({
    { "lua5.4", "/src/", "lstrlib ltable lgc lobject ldebug", LUA_FLAGS },
    { "lua5.4", "/src/", "lparser lcode llex", LUA_FLAGS },
    { "bzip2", "/", "blocksort compress decompress huffman", {} },
    { "libyaml", "/src/", "scanner reader", YAML_FLAGS },
    { "mbedtls", "/library/", "bignum sha256 aes asn1parse base64 oid", {} },
    { "cjson", "/", "cJSON cJSON_Utils", {} },
  }) do
    local root, paths = root_of(sources, group[1]), {}
    for name in group[3]:gmatch("%S+") do
      table.insert(paths, root .. group[2] .. name .. ".c")
    end
    local flags = { "-I" .. root .. "/include", table.unpack(group[4]) }
    table.insert(list, { name = group[1], path = paths[1], sources = paths, flags = flags })
  end
  return list
end

---@param program lope.ListedProgram
---@param more string[]? Further flags.
---@return lope.Benchmark
function programs.benchmark(program, more)
  local flags = table.move(program.flags, 1, #program.flags, 1, {})
  table.move(more or {}, 1, #(more or {}), #flags + 1, flags)
  return lope.benchmark({ sources = program.sources or program.path, flags = flags })
end

return programs
