--- The point a + t(b - a).
local function along(a, b, t)
  local point = {}
  for i = 1, #a do
    point[i] = math.max(0, math.min(a[i] + t * (b[i] - a[i]), 1))
  end
  return point
end

return {
  description = "Nelder-Mead: reflects a simplex downhill, and starts again when it has collapsed.",
  searches = { "configuration" },
  options = {
    corners = { default = 9, min = 2, description = "the most corners of the simplex" },
  },

  ---@param run lope.Run
  run = function(_, run)
    local space = run.space
    local function measure(points, base)
      local candidates, corners = {}, {}
      for i, point in ipairs(points) do
        candidates[i] = space:from_point(point, base)
      end
      for i, cost in ipairs((run:evaluate(candidates))) do
        corners[i] = { point = points[i], cost = cost, order = run.random:float() }
      end
      return corners
    end

    while run:has_budget() do
      local base = space:mutate((run:best()))
      local points = { space:to_point((run:best())) }
      for i = 2, math.max(math.min(#points[1] + 1, run.options.corners), 2) do
        points[i] = space:to_point(space:sample())
      end
      local simplex = measure(points, base)
      for _ = 1, 20 * #simplex do
        table.sort(simplex, function(a, b)
          return a.cost < b.cost or (a.cost == b.cost and a.order < b.order)
        end)
        local best, worst, centre = simplex[1], simplex[#simplex], simplex[1].point
        if best.cost == worst.cost then
          break
        end
        for i = 2, #simplex - 1 do
          centre = along(centre, simplex[i].point, 1 / i)
        end
        local moved = measure({ along(centre, worst.point, -1) }, base)[1]
        if moved.cost < best.cost then
          local further = measure({ along(centre, worst.point, -2) }, base)[1]
          moved = further.cost < moved.cost and further or moved
        elseif moved.cost >= simplex[#simplex - 1].cost then
          moved = measure({ along(centre, worst.point, 0.5) }, base)[1]
        end
        if moved.cost < worst.cost then
          simplex[#simplex] = moved
        else
          for i, corner in ipairs(simplex) do
            points[i] = along(best.point, corner.point, 0.5)
          end
          simplex = measure(points, base)
        end
      end
    end
  end,
}
