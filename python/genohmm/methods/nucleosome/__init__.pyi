from .calling import Calls as Calls
from .calling import call as call
from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .prediction import Prediction as Prediction
from .prediction import predict as predict
from .training import Trained as Trained
from .training import train as train
