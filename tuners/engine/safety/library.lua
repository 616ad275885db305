--- The routines of the C library and of the compiler's own runtime. A compiler may add calls to
--- some of them, and none of them jumps back into its caller's program.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local library = {}

local BY_NAME = lists.index(text.words([[
  abort abs atof atoi atol bcmp bzero calloc close exit fclose feof ferror fflush fgetc fgets fopen fprintf fputc
  fputs fread free fseek ftell fwrite getc getchar getenv lseek malloc memccpy memchr memcmp memcpy memmove mempcpy
  memrchr memset open perror printf putc putchar puts read realloc snprintf sprintf sscanf stpcpy stpncpy strcat
  strchr strcmp strcpy strcspn strdup strerror strlen strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr
  strtod strtol strtoul tolower toupper vfprintf vprintf vsnprintf vsprintf wcslen write
  _GLOBAL_OFFSET_TABLE_ __stack_pointer __indirect_function_table __tls_get_addr __dso_handle __errno_location
  _Unwind_Resume _ZdlPv _ZdlPvm _ZdlPvj _ZdaPv _ZdaPvm _ZdaPvj _Znwm _Znwj _Znam _Znaj
]]))
local MATHEMATICS = [[
  acos asin atan atan2 cbrt ceil copysign cos cosh exp exp2 exp10 fabs floor fma fmax fmin fmod frexp hypot ldexp
  log log2 log10 lrint lround modf nearbyint pow rint round sin sincos sinh sqrt tan tanh trunc
]]
for name in MATHEMATICS:gmatch("%S+") do
  BY_NAME[name], BY_NAME[name .. "f"], BY_NAME[name .. "l"] = 0, 0, 0
end

local PATTERNS = text.words([[
  ^__aeabi_ ^__gnu_thumb1_ ^__%l+[qhsdtx][ifc]%d?$ ^__stack_chk_ ^__riscv_save_ ^__riscv_restore_ ^__atomic_
  ^__aarch64_ ^__%l+_chk$ ^__cxa_ ^__gxx_personality ^__x86_return_thunk$
  ^__tablejump ^__prologue_saves__$ ^__epilogue_restores__$ ^__do_copy_data$ ^__do_clear_bss$
]])

--- Whether a routine saves or restores registers for its caller. Even a program without a C library may link those.
---@param name string
---@return boolean
function library.is_shared_prologue(name)
  local is_of_avr = name == "__prologue_saves__" or name == "__epilogue_restores__"
  return is_of_avr or name:find("^__riscv_save_") ~= nil or name:find("^__riscv_restore_") ~= nil
end

---@param name string
---@return boolean
function library.has(name)
  if BY_NAME[name] then
    return true
  end
  for _, pattern in ipairs(PATTERNS) do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

return library
