--- busted, under the lope executable. It takes busted's arguments.
require("busted.runner")({ standalone = false, output = "spec/support/output.lua" })
