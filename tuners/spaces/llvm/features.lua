--- The names of the entries of InstCount and Autophase.
local labels = {}
for _, space in ipairs(require("lope.llvm").service(1).observations) do
  labels[space.name] = space.labels
end
return { labels = labels }
