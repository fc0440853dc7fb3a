from .counting import WordCounts as WordCounts
from .counting import count as count
from .segmentation import Segmentation as Segmentation
from .segmentation import segment as segment
