"""The names of the enumerators of shoal.h, in their order."""

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine", "geo", "haversine", "sky")
NAN_RULES = ("error", "noise")
SELECTIONS = ("eom", "leaf")
DIAMETERS = ("channel0", "channel1", "maximum", "diagonal")
METHODS = ("components", "junctions", "walk")
OPERATORS = ("add", "mul", "min", "max")
