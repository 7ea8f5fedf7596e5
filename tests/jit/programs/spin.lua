-- Spends its time in a compiled loop.
local seed = 1
while os.clock() < 0.1 do
    for i = 1, 100000 do
        seed = (seed * 31 + i) % 65536
    end
end
