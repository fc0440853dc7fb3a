from .binarization import Binarization as Binarization
from .binarization import binarize as binarize
from .enrichment import Enrichment as Enrichment
from .enrichment import enrich as enrich
from .learning import LearnedStates as LearnedStates
from .learning import learn as learn
from .segmentation import Segmentation as Segmentation
from .segmentation import segment as segment
