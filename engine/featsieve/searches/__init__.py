"""The searches. To add one, subclass `Search` and list it here."""

from typing import get_args

from featsieve.searches.annealing import SimulatedAnnealing
from featsieve.searches.ant_colony import AntColony
from featsieve.searches.auto import Auto
from featsieve.searches.base import Programme
from featsieve.searches.branch_and_bound import BranchAndBound
from featsieve.searches.exhaustive import Exhaustive
from featsieve.searches.floating import Sbfs, Sffs
from featsieve.searches.genetic import Genetic
from featsieve.searches.given import Given
from featsieve.searches.immune import Immune
from featsieve.searches.individual import Individual
from featsieve.searches.particle_swarm import ParticleSwarm
from featsieve.searches.pta import Pta
from featsieve.searches.random_subsets import Random
from featsieve.searches.sequential import Sbs, Sfs

AnySearch = (
    Auto
    | Exhaustive
    | BranchAndBound
    | Individual
    | Random
    | Sfs
    | Sbs
    | Pta
    | Sffs
    | Sbfs
    | SimulatedAnnealing
    | Genetic
    | Immune
    | AntColony
    | ParticleSwarm
    | Given
)

SEARCHES: dict[str, type[Programme]] = {kind.model_fields["name"].default: kind for kind in get_args(AnySearch)}
