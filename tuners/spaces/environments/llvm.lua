--- The llvm environment, and CompilerGym's ids for it.
local ids = { ["llvm-v0"] = { action_space = "PassesAll" } }
for short, reward in pairs({ ic = "IrInstructionCountOz", codesize = "ObjectTextSizeOz" }) do
  for prefix, observation in pairs({ [""] = false, ["autophase-"] = "Autophase", ["ir-"] = "Ir" }) do
    ids[("llvm-%s%s-v0"):format(prefix, short)] =
      { action_space = "PassesAll", observation_space = observation, reward_space = reward }
  end
end

---@type lope.Registration
return { module = "lope.llvm", order = 1, ids = ids }
