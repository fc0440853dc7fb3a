from .bisulfite import strands as strands
from .medip import call as call
from .states import Methylation as Methylation
