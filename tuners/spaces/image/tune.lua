--- lope.tune_image: lope.tune on the image environment, in one call.
local check = require("lope.util.check")
local lists = require("lope.util.lists")
local tune = require("lope.search.tune")

local DEFAULT_SECONDS = 60

--- Writes lope-tuning.json in the working directory. docs/images.md has the options.
---@param options table
---@return lope.ImageSummary
return function(options)
  check.fields(options, lists.merge(tune.OPTIONS, { build = "string?", image = "string?" }), "lope.tune_image")
  local given = lists.merge({ time = not options.evals and DEFAULT_SECONDS or nil }, options, { env = "image" })
  given.env_options = { build = options.build, image = options.image, progress = options.progress }
  given.build, given.image = nil, nil
  return tune.run(given)
end
