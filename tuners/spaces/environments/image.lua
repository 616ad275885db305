---@type lope.Registration
return { module = "lope.image", order = 5 }
