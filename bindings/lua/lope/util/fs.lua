--- Files and folders. Failures raise a sentence that names the path.
local core = require("lope.core")
local errors = require("lope.util.errors")
local lfs = require("lfs")
local text = require("lope.util.text")

local fs = {}

local PROBE_BYTES, PROBE_DESCRIPTORS = 4 << 20, 16

--- The cause alone, from a message of Lua's that starts with the path.
local function cause(message)
  return (tostring(message):match(".*: (.*)") or message)
end

---@param path string
---@param mode string
---@return file*
function fs.open(path, mode)
  local file, why = io.open(path, mode)
  if not file then
    errors.fail("cannot %s '%s': %s", mode:find("r") and "read" or "write", path, cause(why))
  end
  return file --[[@as file*]]
end

---@param path string
---@return string
function fs.read(path)
  local file <close> = fs.open(path, "rb")
  local bytes, why = file:read("a")
  if not bytes then
    errors.fail("cannot read '%s': %s", path, why)
  end
  return bytes
end

--- Reads a file that must not be larger than a limit, which applies before any of it is read.
---@param path string
---@param limit integer Bytes.
---@return string
function fs.read_at_most(path, limit)
  local file <close> = fs.open(path, "rb")
  local size = lfs.attributes(path, "size") or 0
  local bytes, why = nil, nil
  if size <= limit then
    bytes, why = file:read(fs.kind(path) == "file" and size or limit + 1)
  end
  if why then
    errors.fail("cannot read '%s': %s", path, why)
  elseif size > limit or #(bytes or "") > limit then
    errors.fail("'%s' is larger than %d MB", path, limit >> 20)
  end
  return bytes or ""
end

---@param path string
---@return string? mode "file", "directory" and so on; nil where nothing is there.
function fs.kind(path)
  return (lfs.attributes(path, "mode"))
end

---@param from string
---@param to string
function fs.rename(from, to)
  local ok, why = os.rename(from, to)
  if not ok then
    errors.fail("cannot write '%s': %s", to, cause(why))
  end
end

local function temporary_name(path)
  return ("%s/.lope-%s-%d-%s"):format(fs.folder(path), core.host_name(), core.pid(), core.hash(path))
end

--- Writes all these files, then gives each its name in order. So a reader never sees part of a
--- file, and a full disk changes none of them.
---@param files { [1]: string, [2]: string }[] Path and contents.
function fs.write_all(files)
  local _ <close> = errors.defer(function()
    for _, entry in ipairs(files) do
      os.remove(temporary_name(entry[1]))
    end
  end)
  for _, entry in ipairs(files) do
    local file, why = io.open(temporary_name(entry[1]), "wb")
    if file then
      local _, write_failure = file:write(entry[2])
      local _, close_failure = file:close()
      why = write_failure or close_failure
    end
    if why then
      errors.fail("cannot write '%s': %s", entry[1], cause(why))
    end
  end
  for _, entry in ipairs(files) do
    fs.rename(temporary_name(entry[1]), entry[1])
  end
end

--- Replaces a file atomically. A device or a pipe is written to instead.
---@param path string
---@param contents string
function fs.write(path, contents)
  if (fs.kind(path) or "file") == "file" and not path:find("^/dev/") then
    return fs.write_all({ { core.real_path(path) or path, contents } })
  end
  local file <close> = fs.open(path, "wb")
  local ok, why = file:write(contents)
  if ok then
    ok, why = file:flush()
  end
  if not ok then
    errors.fail("cannot write '%s': %s", path, why)
  end
end

--- As `write`, for a path that a user typed: it replaces only a file with the same first line.
---@param path string
---@param contents string
function fs.write_over_own(path, contents)
  if fs.kind(path) == "file" and not path:find("^/dev/") then
    local file <close>, first = fs.open(path, "rb"), contents:match("[^\r\n]*")
    if (file:read(#first) or first) ~= first then
      errors.fail("'%s' is a file of another kind; remove it or choose another name", path)
    end
  end
  fs.write(path, contents)
end

--- Makes a folder and those above it.
---@param path string
---@return string path
function fs.make_folder(path)
  if fs.kind(path) ~= "directory" then
    if fs.folder(path) ~= path then
      fs.make_folder(fs.folder(path))
    end
    local ok, why = lfs.mkdir(path)
    if not ok and fs.kind(path) ~= "directory" then
      errors.fail("cannot make the folder '%s': %s", path, why)
    end
  end
  return path
end

---@param path string
function fs.remove(path)
  errors.expect(core.remove_tree(path))
end

--- The names in a folder, sorted; none if it is absent.
---@param path string
---@return string[]
function fs.list(path)
  local names = {}
  if fs.kind(path) == "directory" then
    local ok, next_name, listing = pcall(lfs.dir, path)
    if not ok then
      errors.fail("cannot read '%s': %s", path, cause(next_name))
    end
    for name in next_name, listing do
      if name ~= "." and name ~= ".." then
        table.insert(names, name)
      end
    end
  end
  table.sort(names)
  return names
end

--- Each file under `root`, relative to it: a folder's files, then its folders. It does not enter
--- links to folders.
---@param root string
---@return fun(): string?
function fs.walk(root)
  local function visit(prefix)
    local folders = {}
    for _, name in ipairs(fs.list(root .. "/" .. prefix)) do
      local path = root .. "/" .. prefix .. name
      if lfs.symlinkattributes(path, "mode") == "directory" then
        folders[#folders + 1] = name
      elseif fs.kind(path) == "file" then
        coroutine.yield(prefix .. name)
      end
    end
    for _, name in ipairs(folders) do
      visit(prefix .. name .. "/")
    end
  end
  return require("lope.util.lists").generate(visit, "")
end

---@param path string
---@return string
function fs.folder(path)
  local folder = path:match("^(.*)/[^/]+/*$")
  return folder == "" and "/" or folder or (path:find("^/") and "/" or ".")
end

---@param path string
---@return string
function fs.name(path)
  return path:match("([^/]+)/*$") or path
end

---@return string
function fs.cwd()
  return errors.expect(lfs.currentdir())
end

--- An absolute path without "." steps. Links and ".." are left, as only the disk knows them.
---@param path string
---@param base string? The working directory by default.
---@return string
function fs.absolute(path, base)
  path = path:find("^/") and path or (base or fs.cwd()) .. "/" .. path
  local steps = {}
  for step in path:gmatch("[^/]+") do
    if step ~= "." then
      table.insert(steps, step)
    end
  end
  return "/" .. table.concat(steps, "/")
end

--- Whether an absolute path lies somewhere below a folder. Only their text is compared.
---@param path string
---@param folder string
---@return boolean
function fs.is_below(path, folder)
  return path:sub(1, #folder + 1) == folder .. "/"
end

--- Whether a relative path stays below where it starts.
---@param path string
---@return boolean
function fs.stays_inside(path)
  return not (path:find("^/") or ("/" .. path .. "/"):find("/../", 1, true) or path:find("\0"))
end

---@param path string
---@return string
function fs.expand_home(path)
  return path:find("^~/") and (os.getenv("HOME") or "") .. path:sub(2) or path
end

---@param name string
---@return string? value Nil when the variable is unset or empty.
function fs.variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

--- Where Lope keeps things, by XDG's rules or under $LOPE_HOME.
---@param which "data"|"cache"
---@return string
function fs.home(which)
  if fs.variable("LOPE_HOME") then
    return fs.absolute(os.getenv("LOPE_HOME") .. "/" .. which)
  end
  local usual = fs.expand_home(which == "data" and "~/.local/share" or "~/.cache")
  local chosen = fs.variable(("XDG_%s_HOME"):format(which:upper())) or ""
  return (chosen:find("^/") and chosen or usual) .. "/lope" -- The specification ignores a relative path.
end

--- The full path of a program on PATH.
---@param name string
---@return string?
function fs.which(name)
  if name:find("/") then
    return fs.kind(name) == "file" and fs.absolute(name) or nil
  end
  for folder in (os.getenv("PATH") or ""):gmatch("[^:]+") do
    if fs.kind(folder .. "/" .. name) == "file" then
      return fs.absolute(folder .. "/" .. name)
    end
  end
end

--- A new folder that goes when it is closed, or when the process ends.
---@return { path: string, close: fun(self: table) }
function fs.scratch()
  local ok, root, serial = pcall(core.scratch)
  errors.expect(ok, root)
  local function close(self)
    core.remove_tree(self.path)
  end
  local path = fs.make_folder(root .. "/" .. serial)
  return setmetatable({ path = path, close = close }, { __close = close })
end

--- What the machine has run out of, of the scratch space and descriptors that a build needs.
---@return string?
function fs.shortage()
  local files = {}
  local _, why = errors.protect(function()
    local scratch <close> = fs.scratch()
    fs.write(scratch.path .. "/probe", ("."):rep(PROBE_BYTES))
    for i = 1, PROBE_DESCRIPTORS do
      files[i] = fs.open(scratch.path .. "/probe", "rb")
    end
  end)
  for _, file in ipairs(files) do
    file:close()
  end
  return why and ("candidates failed, and the machine is short of scratch space or descriptors: %s"):format(cause(why))
end

--- An exclusive lock that lasts until the file closes; nil if another holds it.
---@param path string
---@return file*?
function fs.try_lock(path)
  local file = fs.open(path, "a")
  local locked, why = core.try_lock(file)
  if locked then
    return file
  end
  file:close()
  if why then
    errors.fail("cannot lock '%s': %s", path, why)
  end
  return nil
end

--- Waits for an exclusive lock.
---@param path string
---@return file*
function fs.lock(path)
  while true do
    local file = fs.try_lock(path)
    if file then
      return file
    end
    core.poll({}, 0.02)
    errors.check_interrupt()
  end
end

--- Runs a user's Lua file and returns what it returns.
---@param path string
---@param globals table?
---@return any
function fs.run_lua(path, globals)
  local ok, result = errors.try(text.load(fs.read(path), path, globals))
  if not ok then
    errors.raise(errors.exit_status(result) and result or { kind = "failure", message = tostring(result.message) })
  end
  return result
end

return fs
