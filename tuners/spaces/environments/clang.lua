---@type lope.Registration
return { module = "lope.flags.clang", order = 3 }
