"""torch.utils.data: samples, and batches of them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .._coverage import Strict, only, uncovered_in
from .._creation import Generator, stream
from .._spelling import FUNCTIONS

__all__ = ["DataLoader", "Dataset", "TensorDataset"]
__getattr__ = uncovered_in("torch.utils.data", __all__)


class Dataset(Strict):
    """Samples by number. Subclasses define `__len__` and `__getitem__`."""


class TensorDataset(Dataset):
    """Sample i is row i of each tensor."""

    def __init__(self, *tensors: Any) -> None:
        if len(lengths := {len(x) for x in tensors}) != 1:
            raise ValueError(
                f"the tensors need the same number of rows, but have {sorted(lengths)}"
            )
        self.tensors = tensors

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, i: Any) -> tuple[Any, ...]:
        return tuple(x[i] for x in self.tensors)


class DataLoader(Strict):
    """A data set's samples in batches, shuffled anew for each pass if asked."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        num_workers: int = 0,
        drop_last: bool = False,
        generator: Generator | None = None,
    ) -> None:
        only("num_workers", num_workers, 0)
        if batch_size < 1:
            raise ValueError(f"a batch needs at least one sample, but batch_size is {batch_size}")
        self.dataset, self.batch_size, self.drop_last = dataset, batch_size, drop_last
        self._shuffle, self._generator = shuffle, generator

    def __len__(self) -> int:
        return (math.floor if self.drop_last else math.ceil)(len(self.dataset) / self.batch_size)

    def __iter__(self) -> Iterator[Any]:
        order = list(range(len(self.dataset)))
        if self._shuffle:
            stream(self._generator).shuffle(order)
        for batch in range(len(self)):
            rows = order[batch * self.batch_size : (batch + 1) * self.batch_size]
            if type(self.dataset) is TensorDataset:  # which can take all the rows at once
                yield list(self.dataset[rows])
            else:
                yield _collated([self.dataset[row] for row in rows])


def _collated(samples: list[Any]) -> Any:
    first = samples[0]
    if isinstance(first, tuple | list):
        return [_collated(list(part)) for part in zip(*samples, strict=True)]
    if isinstance(first, dict):
        return {key: _collated([sample[key] for sample in samples]) for key in first}
    if isinstance(first, str):
        return samples
    dtype = float if isinstance(first, float) else None
    tensors = [x if hasattr(x, "grad") else FUNCTIONS["tensor"](x, dtype=dtype) for x in samples]
    return FUNCTIONS["stack"](tensors)
