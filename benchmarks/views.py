"""When a second thread speeds up the copy of a returned [B, S, H, D] -> [B, H, S, D] view."""

from functools import partial

import numpy as np
from timing import best_times

from xdsl_verify.executor.runtime.copying import copy_with_threads


def main() -> None:
    for mebibytes in (1, 2, 4, 8, 16, 32, 64):
        view = np.ones((2 * mebibytes, 128, 16, 64), np.float32).transpose(0, 2, 1, 3)
        times = best_times({str(n): partial(copy_with_threads, view, n) for n in (1, 2)}, 50)
        print(f"{view.nbytes >> 20:3} MiB: two threads are {times['1'] / times['2']:.2f}x as fast")


if __name__ == "__main__":
    main()
