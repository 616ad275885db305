-- Of two weak definitions, a linker takes the first. The merged module's object has another place in the
-- link than its bitcode had, so the second could win.
local h = require("spec.support")
local logger = require("spec.support.logger")
local lope = require("lope")

local MAIN = [[
  int printf(const char *, ...), other(void);
  int first(void) { return 1; }
  %s
  int main(void) { printf("%%d %%d\n", hook(), other()); }
]]
local OTHER = "%s __attribute__((weak)) int hook(void) { return 2; } int other(void) { return hook(); }"

local ALIAS = 'int hook(void) __attribute__((weak, alias("first")));'
local PLAIN = "__attribute__((weak)) int hook(void) { return 1; }"

describe("the first of two weak definitions still wins after tuning", function()
  for name, case in pairs({
    ["where it is an alias"] = { ALIAS },
    ["where it is an alias, and the linker folds functions"] = { ALIAS, linking = "-Wl,--icf=all" },
    ["where it is an alias, with GNU ld"] = { ALIAS, linker = "bfd" },
    ["where both are hidden"] = { PLAIN, flags = "-fvisibility=hidden" },
    ["where the second has a section of its own"] = { PLAIN, second = '__attribute__((section(".text.fast")))' },
    ["where the second is bitcode that stays out of the merged module"] = { PLAIN, other = "-flto", keep = "other.c", way = "link" },
  }) do
    it(name, function()
      local folder = h.folder({ ["main.c"] = MAIN:format(case[1]), ["other.c"] = OTHER:format(case.second or "") })
      local cc = ("lope cc %s -O2 -ffunction-sections %s"):format(h.clang, case.flags or "")
      local build = ("export %s; %s -flto -c main.c; %s %s -c other.c; %s -flto -fuse-ld=%s %s main.o other.o -o program")
        :format(logger.PATH, cc, cc, case.other or "", cc, case.linker or "lld", case.linking or "")
      local env <close> = lope.make("image", { build = build, image = "program", directory = folder, keep = { case.keep } })
      assert.equal("1 1\n", h.output({ folder .. "/program" }))
      assert.equal(case.way or "merged", env.compiler.save({ level = "size" }).entries.image.way)
      logger.must(folder, build, { "LOPE_STRICT=1" })
      assert.equal("1 1\n", h.output({ folder .. "/program" }))
    end)
  end
end)
