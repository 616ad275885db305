--- Writes a firmware of any number of units, for measuring how tuning scales. Each unit is a driver of random
--- loops, switches and register accesses, and depends only on its number, so a small build is a part of a large one.
local Random = require("lope.util.random")
local fs = require("lope.util.fs")

local generated_firmware = {}

local MAKEFILE = [[
CC = $(LAUNCHER) arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -Os
fw.elf: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) -nostdlib -e reset $^ -lgcc -o $@
%.o: %.c
	$(CC) -ffreestanding -ffunction-sections -c $< -o $@
]]

local HEADER = [[
struct device { volatile unsigned status, data; unsigned char buffer[32]; unsigned short count; int mode; };
unsigned notify(unsigned);
]]

--- In these, E stands for an expression, N for a small number and S for a statement.
local STATEMENTS = {
  "a = E;",
  "b += E;",
  "d->data = E;",
  "d->count += E;",
  "a ^= notify(E);",
  "if (E > N) { S } else { S }",
  "if (d->mode == N && a < b) { S return E; }",
  "if (d->status & N) { S S }",
  "for (unsigned i = 0; i < d->count; i++) { d->buffer[i & 31] += E; S }",
  "for (int i = 0; i < N; i++) { b += table[i] * E; }",
  "while (!(d->status & N)) { S }",
  "switch (d->mode) { case 0: S break; case 1: S break; case 3: S break; default: d->mode = N; }",
}
local SIMPLE_STATEMENTS = 5
local EXPRESSIONS =
  { "a", "b", "(a + N)", "(b >> 3)", "(a * N + b)", "d->buffer[N]", "table[a & 31]", "d->count" }

---@param random lope.Random
---@param depth integer
---@return string
local function statement(random, depth)
  local form = STATEMENTS[random:integer(depth < 2 and #STATEMENTS or SIMPLE_STATEMENTS)]
  local filled = form:gsub("[ES]", function(letter)
    return letter == "S" and statement(random, depth + 1) or random:choice(EXPRESSIONS)
  end)
  return (filled:gsub("N", function()
    return random:integer(30)
  end))
end

--- `make LAUNCHER=...` in the folder then links fw.elf.
---@param folder string
---@param count integer
function generated_firmware.write(folder, count)
  local declarations, calls = {}, {}
  for unit = 1, count do
    local random, lines =
      Random.new(unit), { HEADER, ("unsigned table%d[32];\n#define table table%d"):format(unit, unit) }
    for i = 1, 2 do
      local head = ("unsigned driver%d_%d(struct device *d, unsigned a, unsigned b)"):format(unit, i)
      table.insert(lines, head .. " {")
      for _ = 1, 1 + random:integer(3) do
        table.insert(lines, "  " .. statement(random, 0))
      end
      table.insert(lines, "  return a + b;\n}")
      table.insert(declarations, head .. ";\n")
      table.insert(calls, ("driver%d_%d,\n"):format(unit, i))
    end
    fs.write(("%s/unit%d.c"):format(folder, unit), table.concat(lines, "\n") .. "\n")
  end
  fs.write(
    folder .. "/main.c",
    table.concat({
      HEADER,
      table.concat(declarations),
      "unsigned (*const drivers[])(struct device *, unsigned, unsigned) = {\n" .. table.concat(calls) .. "};\n",
      "struct device device;\nunsigned notify(unsigned x) { return device.data = x; }\n",
      ("void reset(void) { for (;;) device.data = drivers[device.status %% %d](&device, 1, 2); }\n"):format(#calls),
    })
  )
  fs.write(folder .. "/Makefile", MAKEFILE)
end

return generated_firmware
