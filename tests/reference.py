"""Slow, obvious versions of the statistics, and data to try them on. Nothing here imports the package."""

import itertools

import numpy as np

SCORES = ("cosine", "hits", "l2", "fit_residual", "r2", "mrr")


def pinv(matrix):
    return np.linalg.pinv(np.asarray(matrix, dtype=float), rcond=1e-9)


def unit(vectors):
    """Rows of length 1. A row that is only rounding error has no direction."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 1e-9, lengths, np.inf)


def standardised(attributes):
    columns = [c if set(c) <= {0, 1} else (c - c.mean()) / c.std() for c in np.asarray(attributes, dtype=float).T]
    return np.column_stack(columns)


def grouped(a, u):
    """Each combination that has an attribute, in ascending order, and its mean vector."""
    combinations = np.array(sorted({tuple(row) for row in a if row.any()}))
    return combinations, np.array([u[(a == row).all(axis=1)].mean(axis=0) for row in combinations])


def refitted(a, u):
    """Each row as predicted by a fit to all the others."""
    return np.array([a[i] @ pinv(np.delete(a, i, axis=0)) @ np.delete(u, i, axis=0) for i in range(len(a))])


def possible_ranks(predicted, u):
    """For each row, every rank that breaking its ties at random could give."""
    ranks = []
    for i, cosines in enumerate(unit(predicted) @ unit(u).T):
        ranks.append(np.flatnonzero(np.abs(np.sort(cosines)[::-1] - cosines[i]) < 1e-10) + 1)
    return ranks


def additive_scores(a, u, k):
    predicted = refitted(a, u)
    ranks = possible_ranks(predicted, u)
    means = np.array([np.delete(u, i, axis=0).mean(axis=0) for i in range(len(u))])
    return {
        "cosine": (unit(predicted) * unit(u)).sum(axis=1).mean(),
        "hits": np.mean([(rank <= k).mean() for rank in ranks]),
        "l2": np.square(u - predicted).sum(axis=1).mean(),
        "fit_residual": np.linalg.norm(u - a @ pinv(a) @ u),
        "r2": 1 - np.square(u - predicted).sum() / np.square(u - means).sum(),
        "mrr": np.mean([(1 / rank).mean() for rank in ranks]),
    }


def whitener(matrix, most=None):
    """Weights that make the centred matrix orthonormal, keeping its `most` strongest directions."""
    _, singular, right = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    keep = singular > 1e-6 * singular[0]
    return (right[keep].T / singular[keep])[:, :most]


def basis(matrix, most=None):
    return (matrix - matrix.mean(axis=0)) @ whitener(matrix, most)


def correlations(a, u, most=None):
    """The textbook route: square roots of the eigenvalues of Caa^-1 Cau Cuu^-1 Cua, after PCA."""
    x, y = (principal_scores(side, most) for side in (a, u))
    squares = np.linalg.eigvals(np.linalg.solve(x.T @ x, x.T @ y) @ np.linalg.solve(y.T @ y, y.T @ x)).real
    return np.sqrt(np.clip(np.sort(squares)[::-1], 0, 1))[: min(x.shape[1], y.shape[1])]


def principal_scores(matrix, most):
    return (matrix - matrix.mean(axis=0)) @ unit(whitener(matrix, most).T).T


def stepwise_statistics(a, u, order, components):
    """Winkler et al. (2020): a new CCA for each component, on what the earlier variates leave."""
    qa, qu = basis(a), basis(u)
    left, _, right = np.linalg.svd(qa.T @ qu)
    x, y = (qa @ left)[order], qu @ right.T
    return np.array([-np.log(1 - correlations(x[:, k:], y[:, k:]) ** 2).sum() for k in range(components)])


def held_out_correlations(a, u, folds, components, *, reduce):
    """Fit on four folds, project the fifth, and pool the products."""
    xs, ys = [], []
    for fold in set(folds):
        train, test = folds != fold, folds == fold
        most = (train.sum() - 1) // 4 if reduce else None
        left, _, right = np.linalg.svd(basis(a[train], most).T @ basis(u[train], most))
        xs.append((a[test] - a[train].mean(axis=0)) @ whitener(a[train], most) @ left[:, :components])
        ys.append((u[test] - u[train].mean(axis=0)) @ whitener(u[train], most) @ right[:components].T)
    x, y = np.vstack(xs), np.vstack(ys)
    return (x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))


def p_value(real, null, *, higher_is_better=True):
    as_good = [np.isclose(x, real, rtol=1e-8, atol=1e-10) or (x > real) == higher_is_better for x in null]
    return (sum(as_good) + 1) / (len(null) + 1)


def all_combinations(width):
    return np.array(list(itertools.product([0, 1], repeat=width)))[1:]


def planted(seed=0, *, rows=120, attributes=5, dimensions=8, noise=0.3):
    """Embeddings that are the sum of their attributes' vectors plus noise, and those attributes."""
    rng = np.random.default_rng(seed)
    a = rng.permutation(np.resize(all_combinations(attributes), (rows, attributes)))
    return a @ rng.normal(size=(attributes, dimensions)) + noise * rng.normal(size=(rows, dimensions)), a


def unrelated(seed=0, **sizes):
    u, a = planted(seed, **sizes)
    return np.random.default_rng([seed, 1]).normal(size=u.shape), a
