"""How far apart colours are for a reader with or without a deficiency of colour vision."""
import math

# Machado, Oliveira and Fernandes (2009), at full severity; they apply to linear RGB.
VISIONS = {
    "normal": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritanopia": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}
# The two steps from linear RGB to Oklab.
TO_CONES = [(0.4122, 0.5363, 0.0514), (0.2119, 0.6807, 0.1074), (0.0883, 0.2817, 0.6300)]
TO_OKLAB = [(0.2105, 0.7936, -0.0041), (1.9780, -2.4286, 0.4506), (0.0259, 0.7828, -0.8087)]


def transform(matrix, vector):
    return [sum(factor * part for factor, part in zip(row, vector)) for row in matrix]


def perceive(colour, vision):
    linear = [(channel / 255) ** 2.2 for channel in colour[:3]]
    seen = [min(max(channel, 0), 1) for channel in transform(vision, linear)]
    return transform(TO_OKLAB, [cone ** (1 / 3) for cone in transform(TO_CONES, seen)])


def least_distance(first, second):
    """For any vision, in hundredths of the way from black to white. About 2 can just be seen."""
    return 100 * min(math.dist(perceive(first, each), perceive(second, each)) for each in VISIONS.values())
