"""The terms that a result uses, for its pages and its report."""

TERMS = {
    "Entity": "A sentence, word or other thing, with its vector (the embedding) and its attributes.",
    "Combination": "A set of attributes that some entities have. Their vectors are averaged, unless grouping is off.",
    "Shuffled": "The same score once vectors are dealt out at random: what chance gives. "
    "The paper's shuffle swaps any two combinations.",
    "p": "The share of all pairings tried, the real one included, that score at least as well as the real one. It "
    "swaps only combinations with about as many entities. The paper's p swaps any, and is too small if sizes differ.",
    "Held out": "Scored on entities or combinations that took no part in the fit.",
    "Canonical correlation": "How closely the best mix of attributes follows the best mix of dimensions. "
    "Each later component is the best that is left.",
    "R²": "The share of the differences between vectors that a prediction explains. "
    "1 is perfect, 0 is guessing the mean, and below 0 is worse than that.",
    "Cosine": "How nearly two vectors point the same way. Anything that all vectors share raises it.",
    "Hits@k, MRR": "How often the true vector is among the k nearest to its prediction; the mean of 1 over its rank.",
    "L2, fit residual": "The mean squared held-out error; the length of all the errors when nothing is held out.",
    "The paper's sum": "One vector for each attribute, fitted by least squares and added up, as in Guo et al.",
    "Ridge": "The same sum with a shared offset and a penalty on long vectors, which steadies rare attributes.",
    "Tuned": "Ridge with the penalty that gives the least held-out error. The verdict and its R² rest on this sum.",
    "Share of the variance": "How much of the differences between combinations a column, or a pair of columns, "
    "explains, less what noise would seem to. It is fitted on all combinations, so it runs higher than R².",
    "Interactions": "What a pair of attributes adds beyond its sum, as a share of the variance. They can be told from "
    "noise only where a pair recurs in several combinations, or a combination has several entities.",
    "Can be composed": "Said of a row whose sum the others determine. One with an attribute of its own cannot be.",
    "Standardise": "Give every dimension mean 0 and the same spread, so that a few large ones cannot rule the scores.",
    "Ceiling": "The best score possible, given that a combination's entities differ among themselves.",
}

FAILURE_TERMS = {
    "Surprise": "The squared error over what is expected, so 1 is usual. For a sum of attributes, that is what "
    "leverage and group size would give. For a function of the parts, it is the median for wholes of that length.",
    "Leverage": "How little the other rows' labels say about this one, from 0 to 1.",
    "unseen-attribute": "The other rows cannot determine it (leverage 1), so it is listed apart.",
    "interaction": "A named pair of its attributes departs from its sum.",
    "shared-residual": "It misses in the same direction as others, which points to something that the model lacks.",
    "few-examples": "The miss is what so small a group would give.",
    "whole-combination": "The members of its combination miss together, in a way that no others do.",
    "idiosyncratic": "It is off on its own, like an idiom.",
    "dragged": "The fit is at fault: with an intercept, and with other failures set aside, its error is ordinary.",
    "fine": "It fits better than expected, or misses much as the others do. The first cause that applies is given.",
}
