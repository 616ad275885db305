---@type lope.Registration
return { module = "lope.flags.custom", declaration = "lope.mlir", order = 7, ids = { ["mlir-v0"] = {} } }
