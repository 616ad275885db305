--- The methods of a lope.Session for an environment that only takes actions. It builds no program, and has
--- no parameters and no objective of its own.
local text = require("lope.util.text")

local bare_session = {}

function bare_session.commandline(_, texts)
  return text.command(texts)
end

function bare_session.check_behaviour()
  return nil, "the environment builds no program"
end

function bare_session.tunables() end
function bare_session.objective() end

return bare_session
