from .learning import LearnedStates as LearnedStates
from .learning import learn as learn
from .segmentation import Segmentation as Segmentation
from .segmentation import segment as segment
