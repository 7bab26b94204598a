from . import plot as plot
from . import stats as stats
from .estimators.auto import AutoGDA as AutoGDA
from .estimators.family import GDA as GDA
from .estimators.family import LDA as LDA
from .estimators.family import QDA as QDA
from .estimators.family import NaiveBayes as NaiveBayes
from .estimators.functions import leave_one_out as leave_one_out
from .estimators.functions import load as load
from .estimators.mixture import MDA as MDA
from .gaussian import Gaussian as Gaussian
from .messages import RegularizedWarning as RegularizedWarning
from .moments import Moments as Moments
from .reporting.function import report as report
from .scorer import Scorer as Scorer

__version__: str
