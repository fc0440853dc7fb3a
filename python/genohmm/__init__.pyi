from ._core import __version__ as __version__
from .errors import FitWarning as FitWarning
from .errors import InputError as InputError
from .signal.words import count_words as count_words
from .threads import get_threads as get_threads
from .threads import set_threads as set_threads
