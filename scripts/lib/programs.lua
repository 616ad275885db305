--- The real C files that training and the benchmarks read where Debian puts them. The two sets
--- share no file.
local lfs = require("lfs")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local text = require("lope.util.text")

local programs = {}

local ZLIB, STB = "/usr/share/doc/zlib1g-dev/examples/", "/usr/include/stb/"

programs.CORTEX_M4 = { "--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-isystem/usr/include/newlib" }

---@class lope.ListedProgram
---@field name string
---@field path string
---@field sources string[]? All of a group, of which `path` is the first.
---@field entries string[]? Globs for the functions that a group exports.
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

--- They stand in for the headers that its `configure` would write.
local SPEEX_FLAGS = [[
  -DFLOATING_POINT -DEXPORT= -D_SPEEX_TYPES_H -include stdint.h
  -Dspx_int16_t=int16_t -Dspx_uint16_t=uint16_t -Dspx_int32_t=int32_t -Dspx_uint32_t=uint32_t
]]

--- What the priors for images are trained on: whole programs, each with 5 to 25 KB of code. A row has a
--- package, its folder, the files, globs for the functions that the rest of a firmware would call, and flags.
--- The first are small, and unlike each other, since every edit is tried on them.
local GROUPS = {
  { "cjson", "/", "cJSON cJSON_Utils", "cJSON_Parse cJSON_Print cJSON_Delete cJSONUtils_*Patches", "" },
  {
    "speexdsp",
    "/libspeexdsp/",
    "resample kiss_fft jitter",
    "*_init *_process_float kiss_fft kiss_fft_alloc jitter_buffer_[gp][eu]t",
    SPEEX_FLAGS,
  },
  {
    "libgsm",
    "/src/",
    "add code decode long_term lpc preprocess rpe short_term table",
    "Gsm_Coder Gsm_Decoder",
    "-I@/inc -DSASR",
  },
  {
    "mbedtls",
    "/library/",
    "bignum sha256 aes asn1parse base64 constant_time",
    "*_exp_mod *_inv_mod *_sha256_ret *_crypt_cbc *_setkey_dec *_get_alg *64_decode",
    "",
  },
  {
    "lua5.4",
    "/src/",
    "lstrlib ltable lgc lobject",
    "luaopen_string luaH_set luaH_next luaC_step luaO_pushfstring",
    LUA_FLAGS[1],
  },
  {
    "zlib",
    "/",
    "inflate inftrees inffast deflate trees adler32 zutil",
    "inflate inflateInit_ deflate deflateInit_",
    "-DNO_GZIP",
  },
  { "lua5.4", "/src/", "lparser lcode llex", "luaY_parser luaX_init", LUA_FLAGS[1] },
  { "libyaml", "/src/", "scanner reader parser", "yaml_parser_parse", YAML_FLAGS[1] },
  { "bzip2", "/", "blocksort compress decompress huffman", "BZ2_compressBlock BZ2_decompress", "" },
}

---@param sources string
---@return lope.ListedProgram[]
function programs.training_groups(sources)
  return lists.map(GROUPS, function(group)
    local package, folder, names, entries, written = table.unpack(group)
    local root = root_of(sources, package)
    local paths = lists.map(text.words(names), function(name)
      return root .. folder .. name .. ".c"
    end)
    local flags = lists.map(text.words("-I@/include " .. written), function(flag)
      return flag:find("^%-I@") and "-I" .. root .. flag:sub(4) or flag
    end)
    return { name = package, path = paths[1], sources = paths, entries = text.words(entries), flags = flags }
  end)
end

--- A group as the linker's LTO would hand it over: one module, in which only the entries are exported.
---@param program lope.ListedProgram
---@param more string[] Further flags.
---@param path string Where its bitcode goes.
---@return lope.Benchmark
function programs.merged(program, more, path)
  local clang =
    lists.join({ lope.llvm_tool("clang"), "-Oz", "-w", "-DNDEBUG", "-ffp-contract=off" }, more, program.flags)
  local units = process.map(assert(program.sources), function(source, i)
    local unit = ("%s.%d"):format(path, i)
    process.output(lists.join(clang, { "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", source, "-o", unit }))
    return unit
  end)
  process.output(lists.join({ lope.llvm_tool("llvm-link"), "-o", path }, units))
  local entries = "-internalize-public-api-list=" .. table.concat(assert(program.entries), ",")
  process.output({ lope.llvm_tool("opt"), "-passes=internalize,globaldce", entries, path, "-o", path })
  return lope.benchmark({ sources = path, flags = more })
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
