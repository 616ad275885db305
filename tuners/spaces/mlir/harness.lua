--- The C that goes with a kernel: its header, and a program that checks and times it.
local harness = {}

local C_TYPES = { f32 = "float", f64 = "double", i8 = "int8_t", i16 = "int16_t", i32 = "int32_t", i64 = "int64_t" }

--- Half of the distance from 1 to the next number.
local ROUNDING = { f32 = 2 ^ -24, f64 = 2 ^ -53 }

local HEADER = [[
/* The functions of program.o. Arrays are dense, in row-major order, and must not overlap.
 * Call NAME_call with plain pointers, or _mlir_ciface_NAME with MLIR's descriptors. */
#pragma once
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
%s
#ifdef __cplusplus
}
#endif
]]

--- Inputs are small multiples of 1/8 of either sign, so most sums are exact in any order and a lost term shows.
--- Each array has a margin at both ends, which is compared too. The time is that of the fastest call.
local MAIN = [[
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "program.h"

enum { MARGIN = 64 };
static FILE *reference;
static int is_recording;

static int next_input(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return ((state >> 28) % 8 + 1) * (state >> 31 ^ state >> 20 & 1 ? 1 : -1);
}

static double now(void) {
  struct timespec at;
  clock_gettime(CLOCK_MONOTONIC, &at);
  return at.tv_sec + at.tv_nsec * 1e-9;
}

#define MAKE(type, name, count, scale)                                                        \
  type *name = aligned_alloc(64, ((count + 2 * MARGIN) * sizeof(type) + 63) / 64 * 64);       \
  for (size_t i = 0; i < count + 2 * MARGIN; i++) name[i] = next_input() * scale;

#define CHECK(type, name, count, tolerance, what) {                                           \
  size_t all = count + 2 * MARGIN;                                                            \
  type *expected = is_recording ? name : malloc(all * sizeof(type));                          \
  if ((is_recording ? fwrite(name, sizeof(type), all, reference)                              \
                    : fread(expected, sizeof(type), all, reference)) != all)                  \
    return fprintf(stderr, "the unscheduled kernel's results cannot be kept or read\n"), 2;   \
  double largest = 0;                                                                         \
  for (size_t i = 0; i < all; i++)                                                            \
    if (isfinite((double)expected[i]) && fabs((double)expected[i]) > largest)                 \
      largest = fabs((double)expected[i]);                                                    \
  for (size_t i = 0; i < all; i++) {                                                          \
    double got = name[i], wanted = expected[i];                                               \
    int is_near = tolerance > 0 && fabs(got - wanted) <= tolerance * largest;                 \
    if (name[i] != expected[i] && !is_near && !(isnan(got) && isnan(wanted)))                 \
      return fprintf(stderr, "element %ld of %s is %.9g, and %.9g without a schedule\n",      \
                     (long)i - MARGIN, what, got, wanted), 1;                                 \
  }                                                                                           \
}

#define TIME(call, least) {                                                                   \
  double start = now();                                                                       \
  call;                                                                                       \
  least = fmin(least, now() - start);                                                         \
}

/* Given "record", the first run writes the results with which all later runs compare theirs. */
int main(int count, char **words) {
  double seconds = 0;
  reference = fopen(words[1], "rb");
  is_recording = !reference && count > 2;
  reference = is_recording ? fopen(words[1], "wb") : reference;
  if (!reference) return perror(words[1]), 2;
FUNCTIONS
  if (fclose(reference) != 0) return perror(words[1]), 2;
  fprintf(stderr, "seconds %.9g\n", seconds);
}
]]

--- After the call that is checked, calls go on for 20 ms. One that takes over 0.25 s is not repeated.
local ONE_FUNCTION = [[
  {
    double least = INFINITY;
%s    TIME(%s, least)
%s    for (double until = now() + 0.02; least < 0.25 && now() < until;) TIME(%s, least)
    seconds += least;
  }
]]

---@param argument mlir.Type
---@return integer
local function elements(argument)
  local count = 1
  for _, size in ipairs(argument.shape) do
    count = count * size
  end
  return count
end

--- How far a result may lie from the unscheduled one, as a share of the array's largest value. It grows with
--- the number of terms in a sum. Integers must be equal.
---@param kernel mlir.Kernel
---@param element string
---@param given number? The user's.
---@return number
function harness.tolerance(kernel, element, given)
  local most = 256
  for _, operation in ipairs(kernel.operations) do
    local terms = 1
    for _, loop in ipairs(operation.loops) do
      terms = terms * (loop.is_reduction and loop.size or 1)
    end
    most = math.max(most, terms)
  end
  return ROUNDING[element] and (given or math.min(most * ROUNDING[element], 1e-2)) or 0
end

--- The type of an argument's descriptor, and its value for a pointer of that name.
---@param type_name string
---@param name string
---@param argument mlir.Type
---@return string declaration
---@return string definition
local function descriptor(type_name, name, argument)
  local rank, strides, stride = #argument.shape, {}, 1
  for i = rank, 1, -1 do
    strides[i], stride = stride, stride * argument.shape[i]
  end
  local arrays = rank > 0 and (", sizes[%d], strides[%d]"):format(rank, rank) or ""
  local values = rank > 0 and (", {%s}, {%s}"):format(table.concat(argument.shape, ", "), table.concat(strides, ", "))
  local declaration = "typedef struct { %s *allocated, *aligned; int64_t offset%s; } %s;"
  return declaration:format(C_TYPES[argument.element], arrays, type_name),
    ("  %s %s_memref = {%s, %s, 0%s};\n"):format(type_name, name, name, name, values or "")
end

---@param kernel mlir.Kernel
---@return string
function harness.header(kernel)
  local lines = {}
  for _, defined in ipairs(kernel.functions) do
    local raw, plain, passed, body = {}, {}, {}, ""
    table.insert(lines, "")
    for i, argument in ipairs(defined.arguments) do
      local name, element = "arg" .. i - 1, C_TYPES[argument.element]
      raw[i], plain[i], passed[i] = element, element .. " " .. name, name
      if argument.shape then
        local type_name = ("%s_%s_memref"):format(defined.name, name)
        local declaration, definition = descriptor(type_name, name, argument)
        table.insert(lines, declaration)
        raw[i], passed[i], body = type_name .. " *", ("&%s_memref"):format(name), body .. definition
        plain[i] = ("%s *%s /* %s */"):format(element, name, table.concat(argument.shape, " x "))
      end
    end
    local entry = "_mlir_ciface_" .. defined.name
    table.insert(lines, ("void %s(%s);"):format(entry, raw[1] and table.concat(raw, ", ") or "void"))
    local signature = ("%s_call(%s)"):format(defined.name, plain[1] and table.concat(plain, ", ") or "void")
    table.insert(
      lines,
      ("static inline void %s {\n%s  %s(%s);\n}"):format(signature, body, entry, table.concat(passed, ", "))
    )
  end
  return HEADER:format(table.concat(lines, "\n") .. "\n")
end

--- The program that runs each function on the same inputs every time, checks every argument, and prints the time.
---@param kernel mlir.Kernel
---@param tolerance number?
---@return string
function harness.main(kernel, tolerance)
  local blocks = {}
  for _, defined in ipairs(kernel.functions) do
    local making, checking, passed = "", "", {}
    for i, argument in ipairs(defined.arguments) do
      passed[i] = "3"
      if argument.shape then
        local array = ("%s, arg%d, %dul"):format(C_TYPES[argument.element], i - 1, elements(argument))
        local bound = harness.tolerance(kernel, argument.element, tolerance)
        making = making .. ("    MAKE(%s, %s)\n"):format(array, ROUNDING[argument.element] and "0.125" or "1")
        checking = checking .. ('    CHECK(%s, %g, "argument %d of %s")\n'):format(array, bound, i, defined.name)
        passed[i] = ("arg%d + MARGIN"):format(i - 1)
      end
    end
    local call = ("%s_call(%s)"):format(defined.name, table.concat(passed, ", "))
    table.insert(blocks, ONE_FUNCTION:format(making, call, checking, call))
  end
  return (MAIN:gsub("FUNCTIONS\n", { ["FUNCTIONS\n"] = table.concat(blocks) }))
end

return harness
