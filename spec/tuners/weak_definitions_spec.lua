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

describe("a unit that leaves the merged module", function()
  it("still calls the module's function, and not a library's of that name", function()
    local folder = h.folder({
      ["main.c"] = MAIN:format("__attribute__((noinline)) int hook(void) { return 1; }"),
      ["other.c"] = "int hook(void); int other(void) { return hook(); }",
      ["spare.c"] = "int hook(void) { return 2; }",
    })
    logger.must(folder, h.clang .. " -c spare.c && ar rc libspare.a spare.o")
    local cc = ("lope cc %s -O2 -flto"):format(h.clang)
    local build = ("export %s; %s -c main.c other.c; %s -fuse-ld=lld main.o other.o libspare.a -o program"):format(logger.PATH, cc, cc)
    local env <close> = lope.make("image", { build = build, image = "program", directory = folder })
    assert.equal("end", env.compiler.save({ level = "size" }).entries.image.position)
    local tuning = h.json(folder .. "/lope-tuning.json")
    assert.equal("other.c", tuning.units[2].file)
    tuning.units[2].role = "apart" -- As when its settings have failed the check.
    lope.json.write(folder .. "/lope-tuning.json", tuning)
    logger.must(folder, build, { "LOPE_STRICT=1" })
    assert.equal("1 1\n", h.output({ folder .. "/program" }))
  end)
end)
