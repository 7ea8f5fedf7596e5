<?php
// Spends its time in a compiled loop.
function hotLeaf(int $seed): int
{
    for ($i = 0; $i < 200; $i++) {
        $seed = ($seed * 31 + $i) & 0xFFFF;
    }
    return $seed;
}

for ($round = 0; $round < 300000; $round++) {
    hotLeaf($round);
}
