--- WebAssembly. A call names a function by its index, and no branch can leave a function.

local FLOWS = {
  call = "call",
  return_call = "jump",
  call_indirect = "indirect call",
  call_ref = "indirect call",
  return_call_indirect = "indirect jump",
  return_call_ref = "indirect jump",
  br_table = "table",
  ["return"] = "return",
}

---@type lope.Machine
return {
  triples = { "^wasm" },
  step = function()
    return 1
  end,
  decoders = function()
    return { { triple = "wasm32" } }
  end,
  effect = function(mnemonic, operands)
    local flow = FLOWS[mnemonic]
    if flow == "call" or flow == "jump" then
      return { flow = flow, offset = tonumber(operands:match("^%d+")), is_absolute = true }
    end
    return { flow = flow }
  end,
  results = {},
}
