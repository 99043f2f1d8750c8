"""Which runs their masks tie together: copies, complements, and the folds of a partition."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from estimators.arrays.labels import label_codes, one_member

IMPOSSIBLE = 1e-9  # a pattern in the order of masks counts only if its chance is below this
UNLIKELY = 1e-3  # independent runs are put in one block with about this probability
FOLD_DISTANCE = 2048  # the folds of one partition are looked for within this many runs
MAX_EXCESS_MISSES = 3  # the search for folds ends once misses outnumber finds by this many


def mask_blocks(member: np.ndarray, pools: np.ndarray, paired: bool) -> np.ndarray:
    """One code per run, shared where masks are repeated, complementary or disjoint by design."""
    blocks = _blocks_in_pools(member, pools, paired)
    if not paired:  # the folds are the smaller side of each mask
        parts = ~member if 2 * np.count_nonzero(member) >= member.size else member
        blocks = merged_blocks(blocks, fold_blocks(parts, pools))
    shared = _blocks_across_pools(member, pools, paired)
    return blocks if shared is None else merged_blocks(blocks, shared)


def fold_blocks(parts: np.ndarray, pools: np.ndarray, level: float = UNLIKELY) -> np.ndarray:
    """One code per run, shared by runs whose (R, N) `parts` are disjoint beyond chance."""
    order = np.argsort(pools, kind="stable")
    ends = np.searchsorted(pools[order], pools[order], side="right")
    packed, runs, n = np.packbits(parts, axis=1)[order], len(parts), parts.shape[1]
    bits = cache(lambda run: int.from_bytes(packed[run].tobytes()))
    first = np.arange(runs)  # for each run, the first of its block

    def disjoint(start: int) -> Iterator[tuple[int, float]]:
        """Later runs whose parts avoid those so far, each with −log of the chance of that."""
        taken, free, last = bits(start), n - bits(start).bit_count(), start
        for run in range(start + 1, ends[start]):
            if run > last + FOLD_DISTANCE or not free:
                return
            if first[run] == run and not taken & bits(run):
                size = bits(run).bit_count()
                surprise = _log_choose(n, size) - _log_choose(free, size)
                # A run that is not the very next was picked from many, so it is less surprising.
                yield run, surprise - math.log(runs) * (run > last + 1)
                taken, free, last = taken | bits(run), free - size, run

    misses = 0
    for start in (run for run in range(runs) if first[run] == run):
        others = dict(disjoint(start))
        by_design = sum(others.values()) > math.log(runs / level)
        if by_design:
            first[list(others)] = start
        misses += -1 if by_design else 1
        if misses == MAX_EXCESS_MISSES:
            break
    return label_codes(order[first][np.argsort(order)])


def merged_blocks(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest partition in which runs that share either code are together."""
    if second.max() + 1 == len(second):
        return first
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_matrix((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return label_codes(connected_components(links, directed=False)[1][first])


def _blocks_in_pools(member: np.ndarray, pools: np.ndarray, paired: bool) -> np.ndarray:
    if (repeats := _repeats(member, pools, paired)) is not None:
        return repeats
    # Short masks often coincide by chance, so ask whether each is followed by its complement.
    runs = np.arange(len(member))
    improbable = len(runs) // 2 * log_mask_count(member, paired) > -math.log(IMPOSSIBLE)
    alternating = np.array_equal(pools[::2], pools[1::2]) and (member[::2] != member[1::2]).all()
    return runs // 2 if improbable and alternating else runs


def _blocks_across_pools(member: np.ndarray, pools: np.ndarray, paired: bool) -> np.ndarray | None:
    """Codes of the masks in the whole log, or None unless its pools use the same ones."""
    sizes = np.bincount(pools)
    if len(sizes) == 1:
        return None
    if (sizes == sizes[0]).all():  # every pool may list the same masks in the same order
        rows = np.argsort(pools, kind="stable").reshape(len(sizes), -1)
        improbable = rows[1:].size * log_mask_count(member, paired) > -math.log(IMPOSSIBLE)
        if improbable and all(np.array_equal(member[each], member[rows[0]]) for each in rows[1:]):
            return np.argsort(rows, axis=None) % sizes[0]
    in_pool = mask_codes(member, pools)
    once = one_member(in_pool)
    repeats = _repeats(member[once], np.zeros(len(once), np.intp), paired)
    return None if repeats is None else repeats[in_pool]


def log_mask_count(member: np.ndarray, paired: bool) -> float:
    """The log of the number of masks that the design can draw."""
    n = member.shape[1]
    return n / 2 * math.log(2) if paired else _log_choose(n, np.count_nonzero(member) / len(member))


def _log_choose(n: float, m: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(m + 1) - math.lgamma(n - m + 1)


def _repeats(member: np.ndarray, pools: np.ndarray, paired: bool) -> np.ndarray | None:
    """Codes of the masks up to complement, or None if chance explains those that coincide."""
    by_chance = 2 * _equal_pairs(pools) * math.exp(-log_mask_count(member, paired))
    if by_chance > len(member) / 8 or pools.max() + 1 == len(member):
        return None
    repeats = mask_codes(member, pools)
    found = _equal_pairs(repeats)
    if found <= 2 * by_chance:
        return None
    from scipy.special import pdtrc

    if pdtrc(found - 1, by_chance) >= UNLIKELY:
        return None
    return label_codes(np.unique(repeats, return_index=True)[1][repeats])  # in order of first use


def mask_codes(member: np.ndarray, pools: np.ndarray) -> np.ndarray:
    """One code for each pool and mask, which the mask's complement shares."""
    packed = np.packbits(member, axis=1)
    packed[member[:, 0]] ^= np.packbits(np.ones(member.shape[1], bool))
    return row_codes(np.hstack([pools[:, None].copy().view(np.uint8), packed]))


def row_codes(packed: np.ndarray) -> np.ndarray:
    """One code for each distinct row of an array of bytes."""
    return label_codes(np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0])


def column_codes(bits: np.ndarray) -> np.ndarray:
    return row_codes(np.packbits(bits.T, axis=1))


def _equal_pairs(labels: np.ndarray) -> int:
    """How many unordered pairs of runs share a label."""
    sizes = np.bincount(labels)
    return int(sizes @ (sizes - 1)) // 2
