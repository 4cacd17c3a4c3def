from featsieve.data.reading import read_table
from featsieve.errors import SpecError
from featsieve.result import Result
from featsieve.selector.selector import SubsetSelector
from featsieve.spec import Spec

__all__ = ["Result", "Spec", "SpecError", "SubsetSelector", "read_table"]
__version__: str
