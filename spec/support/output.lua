--- busted's plain output, then the totals as one line that any tool can read.
return function(options)
  local handler = require("busted.outputHandlers.plainTerminal")(options)
  require("busted").subscribe({ "exit" }, function()
    print(
      ("%d passed, %d failed, %d skipped"):format(
        handler.successesCount,
        handler.failuresCount + handler.errorsCount,
        handler.pendingsCount
      )
    )
    return nil, true
  end)
  return handler
end
