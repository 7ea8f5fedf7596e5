# Spends its time in a compiled loop.
def hot_leaf(seed)
  i = 0
  seed = (seed * 31 + (i += 1)) & 0xFFFF while i < 200
  seed
end

200_000.times { |round| hot_leaf(round) }
