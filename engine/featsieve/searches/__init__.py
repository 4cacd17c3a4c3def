"""The searches. To add one, subclass `Search` and list it here."""

from typing import get_args

from featsieve.searches.auto import Auto
from featsieve.searches.base import SearchStrategy
from featsieve.searches.complete.branch_and_bound import BranchAndBound
from featsieve.searches.complete.exhaustive import Exhaustive
from featsieve.searches.given import Given
from featsieve.searches.ranking.mutual_information import MutualInformation
from featsieve.searches.ranking.recursive_elimination import RecursiveElimination
from featsieve.searches.relevance.boruta import Boruta
from featsieve.searches.relevance.stability_selection import StabilitySelection
from featsieve.searches.robust.search import Robust
from featsieve.searches.sequential.floating import Sbfs, Sffs
from featsieve.searches.sequential.greedy import Sbs, Sfs
from featsieve.searches.sequential.individual import Individual
from featsieve.searches.sequential.pta import Pta
from featsieve.searches.stochastic.annealing import SimulatedAnnealing
from featsieve.searches.stochastic.ant_colony import AntColony
from featsieve.searches.stochastic.genetic import Genetic
from featsieve.searches.stochastic.immune import Immune
from featsieve.searches.stochastic.particle_swarm import ParticleSwarm
from featsieve.searches.stochastic.random_subsets import Random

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
    | RecursiveElimination
    | MutualInformation
    | Boruta
    | StabilitySelection
    | Robust
    | Given
)

SEARCHES: dict[str, type[SearchStrategy]] = {kind.model_fields["name"].default: kind for kind in get_args(AnySearch)}
