local Limits = require("lope.limits")
local Room = require("lope.image.room")
local board = require("spec.support.board")
local h = require("spec.support")
local logger = require("spec.support.logger")
local lope = require("lope")

-- Each "program" here is a shell script that prints its own numbers.
describe("a limit on a measured number", function()
  local function limits_of(limit, baseline)
    local limits = Limits.new("sh {}", { limit })
    limits:set_baseline(baseline)
    return limits
  end

  it("allows exactly its bound, and no more", function()
    for _, limit in ipairs({ "ticks=110", "ticks=+10%" }) do
      local limits = limits_of(limit, "echo ticks 100")
      assert.is_nil(limits:judge("echo ticks 110"))
      assert.equal("its ticks is 111, over the limit of 110", limits:judge("echo ticks 111").error_details)
    end
  end)

  it("is above a baseline that is negative too", function()
    local limits = limits_of("slack=+10%", "echo slack -100")
    assert.is_nil(limits:judge("echo slack -95"))
    assert.equal("its slack is -89, over the limit of -90", limits:judge("echo slack -89").error_details)
  end)

  it("is not kept by a program that prints a good number and then fails", function()
    local failure = limits_of("ticks=+0%", "echo ticks 100"):judge("echo ticks 1; exit 3")
    assert.equal("measurement", failure.error_type)
  end)

  it("must hold for the whole interval of a noisy result, and not only for its mean", function()
    --- A program that prints two numbers in turn.
    local function wavering(first, second)
      local file = h.write(h.folder() .. "/turn", ("%d %d\n"):format(first, second))
      return ("read now next <%s; echo $next $now >%s; echo ticks $now"):format(file, file)
    end
    local limits, program = limits_of("ticks=+5%", wavering(100, 101)), wavering(70, 130)
    assert.is_nil(limits:judge(program))
    h.contains(limits:confirm(program).error_details, "its ticks is up to ")
  end)

  describe("added to an objective", function()
    local AUDIT = { error_type = "audit", error_details = "it loses a symbol" }
    local objective
    before_each(function()
      objective = Limits.new("sh {}", { "ticks=+0%" }):bound({
        confirm_seconds = 0,
        program = function(candidate)
          return "echo ticks " .. (candidate and candidate.ticks or 100)
        end,
        vet = function(candidate)
          return candidate.is_wrong and AUDIT or nil
        end,
        confirm = function()
          return { cost = 1, files = {} }
        end,
      })
    end)

    it("does not take the place of the audit", function()
      assert.is_nil(objective.vet({ ticks = 90 }))
      assert.equal("limit", objective.vet({ ticks = 101 }).error_type)
      assert.equal(AUDIT, objective.vet({ ticks = 90, is_wrong = true }))
    end)

    it("is checked again on the build that is delivered", function()
      assert.equal(1, objective.confirm({ ticks = 100 }, 10).cost)
      assert.same({ nil, "its ticks is 101, over the limit of 100" }, { objective.confirm({ ticks = 101 }, 10) })
    end)
  end)
end)

describe("a limit on a region", function()
  local function with_ram(bytes)
    return { flash = 500, ram = bytes, main = "FLASH", regions = { RAM = { used = bytes, size = 8192 } } }
  end

  it("allows no part of a byte beyond its share", function()
    local room = Room.new(with_ram(150), { "RAM=+1%" })
    assert.is_nil(room:breach(with_ram(151)))
    assert.equal("RAM is 1 byte over", room:breach(with_ram(152)).error_details)
  end)

  it("that the baseline breaks already may not be broken by more", function()
    local room = Room.new(with_ram(150), { "RAM=100" })
    assert.is_nil(room:breach(with_ram(150)))
    assert.equal("RAM is 51 bytes over", room:breach(with_ram(151)).error_details)
  end)

  it("keeps a search from an image that saves flash and takes more RAM", function()
    local options = board.options("lto")
    local path = options.directory .. "/main.c"
    local grown = "#ifdef __OPTIMIZE_SIZE__\n#define BYTES 128\n#else\n#define BYTES 64\n#endif\n"
    h.write(path, grown .. h.read(path):gsub("buffer%[64%]", "buffer[BYTES]"))
    local env <close> = lope.make("image", options)
    local tuner = {
      searches = { "configuration" },
      run = function(_, run)
        local _, details = run:evaluate({ { level = "size" } })
        assert.is_true(details[1].size < run.baseline and details[1].excess > 0)
      end,
    }
    local result = lope.tune({ env = env, tuner = tuner, evals = 2, limits = { "RAM=+0%" } })
    assert.equal(result.baseline_regions.RAM.used, result.regions.RAM.used)
    assert.is_true(result.best < result.baseline, "the delivery withdraws only the unit at fault")
    h.contains(require("lope.util.json").encode(result.untuned), "RAM is 64 bytes over")
    assert.is_nil(table.concat(result.notes):find("no smaller candidate"))
  end)

  it("is named in the notes where no smaller image keeps it", function()
    local folder = logger.folder()
    for _, unit in ipairs({ "start", "filter" }) do
      local grown =
        "#ifdef __OPTIMIZE_SIZE__\n#define BYTES 128\n#else\n#define BYTES 64\n#endif\nchar spare_%s[BYTES];\n"
      h.write(("%s/%s.c"):format(folder, unit), grown:format(unit) .. h.read(("%s/%s.c"):format(folder, unit)))
    end
    local result = logger.tune(folder, logger.build(logger.GCC .. " -O2", ""), "--limit", "RAM=+0%")
    assert.equal(result.baseline, result.best)
    h.contains(table.concat(result.notes), "no smaller candidate is within the limits; the last: RAM is ")
  end)
end)
