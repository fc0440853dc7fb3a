from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .prediction import Prediction as Prediction
from .prediction import predict as predict
from .reading import ReadingOptions as ReadingOptions
from .training import Training as Training
from .training import train as train
