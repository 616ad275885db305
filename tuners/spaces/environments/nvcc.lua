---@type lope.Registration
return { module = "lope.flags.nvcc", order = 4 }
