"""RoIAlign and RoIPool for PyTorch, with the arguments and results of torchvision's."""

from ._roi_align import roi_align
from ._roi_pool import roi_pool

__all__ = ["roi_align", "roi_pool"]
