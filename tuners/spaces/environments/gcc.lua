---@type lope.Registration
return { module = "lope.flags.gcc", order = 2, ids = { ["gcc-v0"] = {} } }
