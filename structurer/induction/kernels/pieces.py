"""What `split_pieces` gives, three times as fast, for callers that have numba loaded anyway."""

from collections.abc import Sequence

import numpy as np

from structurer.arrays import Bools, Ints, offsets_of
from structurer.induction.kernels.compiling import kernel
from structurer.text.tokens import Pieces

_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3001)])
_SCRAMBLER = 0x2545F4914F6CDD1D


def compiled_pieces(texts: Sequence[str], chunk_offsets: Ints, bounds: Ints) -> Pieces:
    whole = "".join(texts)
    codes = np.frombuffer(whole.encode("utf-32-le", "surrogatepass"), "<u4")
    text_starts = offsets_of([*map(len, texts)])[:-1].repeat(np.diff(chunk_offsets))
    # The kernel checks no index, and bounds may come from a damaged file.
    bounds = np.clip(bounds + text_starts[:, None], 0, len(codes))
    most = (int(np.abs(np.diff(bounds)).sum()) + len(bounds)) // 2 + 1
    slots, firsts = np.zeros(1 << most.bit_length(), np.int32), np.empty((most, 2), np.int64)
    ids, offsets = np.empty(most, np.int64), np.zeros(len(bounds) + 1, np.int64)
    count = _number_pieces(codes, bounds, _IS_SPACE, slots, firsts, ids, offsets)
    distinct = map(whole.__getitem__, map(slice, *firsts[:count].T.tolist()))
    return Pieces([*distinct], ids[: offsets[-1]].copy(), offsets)


@kernel
def _number_pieces(
    codes: Ints, bounds: Ints, is_space: Bools, slots: Ints, firsts: Ints, ids: Ints, offsets: Ints
) -> int:
    """Returns how many are distinct. `slots`, all 0, becomes their hash table, and `firsts` where each first stands."""
    count = used = 0
    for chunk in range(len(bounds)):
        start, last = bounds[chunk, 0], bounds[chunk, 1]
        while start < last:
            end, digest = start, 0
            while end < last and not (codes[end] < len(is_space) and is_space[codes[end]]):
                digest = (digest + codes[end]) * _SCRAMBLER
                end += 1
            if end > start:
                slot = (digest >> 32) & (len(slots) - 1)
                while slots[slot]:
                    other, same = firsts[slots[slot] - 1, 0], 0
                    if firsts[slots[slot] - 1, 1] - other == end - start:
                        while start + same < end and codes[other + same] == codes[start + same]:
                            same += 1
                    if start + same == end:
                        break
                    slot = (slot + 1) & (len(slots) - 1)
                if not slots[slot]:
                    firsts[count, 0], firsts[count, 1] = start, end
                    count += 1
                    slots[slot] = count
                ids[used] = slots[slot] - 1
                used += 1
            start = end + 1
        offsets[chunk + 1] = used
    return count
