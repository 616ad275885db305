---@type lope.Registration
return {
  module = "lope.inline",
  order = 6,
  ids = { ["llvm-inline-v0"] = { observation_space = "Features", reward_space = "size" } },
}
