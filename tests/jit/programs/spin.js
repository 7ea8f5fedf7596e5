// Spends its time in compiled code, three calls deep. The test turns inlining off.
function hotLeaf(seed) {
    for (let i = 0; i < 200; i++) {
        seed = (Math.imul(seed, 31) + i) | 0;
    }
    return seed;
}

function middle(seed) {
    return hotLeaf(seed) ^ hotLeaf(seed + 1);
}

function outer(rounds) {
    let total = 0;
    for (let i = 0; i < rounds; i++) {
        total ^= middle(i);
    }
    return total;
}

for (let i = 0; i < 1500; i++) {
    outer(1000);
}
