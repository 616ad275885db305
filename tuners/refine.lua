--- For LLVM: pipelines to start from, and combinations of passes that pay only together.
local HOIST_SINK = "simplifycfg<hoist-common-insts;sink-common-insts;switch-range-to-icmp;no-keep-loops"
local TIDY = "function(sroa,early-cse<memssa>,instcombine," .. HOIST_SINK .. ">,adce)"
local ACROSS_CALLS = "inferattrs,ipsccp,globalopt,deadargelim,cgscc(function-attrs)"
local OPENINGS = {
  { "default<Oz>" },
  { TIDY, ACROSS_CALLS, "function(gvn-hoist,gvn,jump-threading)", TIDY }, -- No later pass undoes inlining.
  { TIDY, "cgscc(inline),globalopt", "function(gvn-hoist,gvn,jump-threading)", TIDY },
  { "function(sroa,gvn-hoist)", "default<Oz>" },
}
local COMBINATIONS = {
  TIDY,
  "default<Oz>",
  "function(reg2mem," .. HOIST_SINK .. ">,sroa,instcombine)",
  "function(reg2mem,gvn-hoist,sroa,instsimplify)",
  "function(" .. HOIST_SINK .. ";bonus-inst-threshold=8;switch-to-lookup;forward-switch-cond>,instsimplify)",
  "function(gvn-hoist,gvn<no-pre>,instcombine," .. HOIST_SINK .. ">)",
  "function(loop-mssa(licm),gvn<no-pre>,instcombine," .. HOIST_SINK .. ">)",
  "function(reassociate,early-cse<memssa>,instcombine)",
}

return {
  description = "Descends greedily from the best state, then kicks it with a few random actions and repeats.",
  options = {
    kicks = { default = 12, min = 1, description = "kicks tried from each best state" },
  },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local names, is_llvm = env.action_space.names, env.name == "llvm" and env.action_space.name ~= "custom"
    local space_name, moves = env.action_space.name, table.move(names, 1, #names, 1, {})
    if is_llvm then
      table.move(COMBINATIONS, 1, #COMBINATIONS, #moves + 1, moves)
      env:step(OPENINGS[run:best_of(OPENINGS)] or {})
    end

    --- Whether the last action has changed the action space. The moves are then those of the new one.
    local function follow_action_space()
      local has_changed = env.action_space.name ~= space_name
      if has_changed then
        space_name, moves = env.action_space.name, env.action_space.names
      end
      return has_changed
    end

    --- Measures every move, then takes each that paid, best first, for as long as it still pays.
    local function descend()
      follow_action_space()
      local costs, now, order = run:evaluate(moves), run:cost(), {}
      for i, cost in ipairs(costs) do
        if cost < now then
          table.insert(order, i)
        end
      end
      table.sort(order, function(a, b)
        return costs[a] < costs[b] or (costs[a] == costs[b] and a < b)
      end)
      for _, i in ipairs(order) do
        local _, _, _, info = env:step(moves[i])
        if run:cost() < now then
          now = run:cost()
        elseif not info.error_type then
          env:undo()
        end
        if follow_action_space() then
          break
        end
      end
      return #order > 0
    end

    local function kick()
      local kicks = {}
      for i = 1, run.options.kicks do
        kicks[i] = {}
        for j = 1, run.random:integer(5) do
          kicks[i][j] = run.random:choice(moves)
        end
        kicks[i][#kicks[i] + 1] = is_llvm and TIDY or nil
      end
      local index, cost = run:best_of(kicks)
      return cost < run:cost() and not select(3, env:step(kicks[index]))
    end

    while run:has_budget() do
      repeat
      until not descend()
      repeat
      until kick()
    end
  end,
}
