from .counting import WordCounts as WordCounts
from .counting import count as count
