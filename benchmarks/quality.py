"""How good the subsets are: python -m benchmarks.quality [peers | optima | stochastic]. Needs ../shared."""

import json
import math
import statistics
import sys
import time

from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.tables import PUBLIC, as_csv, duration, markdown, public, upload
from tests.running import running_service

OPTIMA = PUBLIC.parents[1] / "design" / "reference" / "optima.json"
MOST_FEATURES = {
    "wine": 6,
    "glass": 5,
    "vowel": 6,
    "vehicle": 8,
    "segmentation": 6,
    "wdbc": 8,
    "ionosphere": 8,
    "sonar": 10,
}
STOCHASTIC = ["genetic", "simulated_annealing", "immune", "ant_colony", "particle_swarm"]


def at_equal_time(client):
    """5-NN accuracy, with each search given the time that mlxtend's SFFS takes. The service scores every subset."""
    rows = []
    for name, most in MOST_FEATURES.items():
        frame = public(name)
        floating = peers.mlxtend_sffs(frame, (1, most))
        genetic = peers.genetic_opt(frame, most, floating.seconds)
        job = {"dataset": upload(client, as_csv(frame)), "criterion": {"scoring": "accuracy"}, "validation": False}
        results = [
            client.run(**job, search={"name": "given", "subsets": [peer.chosen]}) for peer in (floating, genetic)
        ]
        job |= {"size": {"max": most}, "budget": {"seconds": floating.seconds}}
        results += [client.run(**job, search=search) for search in ("sffs", "genetic", "auto")]
        scores = [f"{each['result']['score']:.4f}" for each in results]
        if len(genetic.chosen) > most:
            scores[1] += f" ({len(genetic.chosen)} features)"
        if results[-1]["result"]["guarantee"] == "optimal":
            scores[-1] += " (proved)"
        rows.append([name, most, duration(floating.seconds), *scores])
    return markdown(
        ["Data", "At most", "Time", "mlxtend SFFS", "sklearn-genetic-opt", "`sffs`", "`genetic`", "`auto`"], rows
    )


def _cases():
    return json.loads(OPTIMA.read_text())["cases"]


def _verdict(score, best_known):
    if math.isclose(score, best_known, rel_tol=1e-9):
        return "reached"
    return "beaten" if score > best_known else "missed"


def against_optima(client):
    """`auto` with its default budget, on shuffled columns."""
    rows = []
    for case in _cases():
        frame = public(case["data"])
        shuffled = frame.iloc[:, :-1].sample(frac=1, axis=1, random_state=2027).join(frame["class"])
        dataset = upload(client, as_csv(shuffled))
        start = time.perf_counter()
        result = client.run(dataset=dataset, criterion=case["criterion"], size=case["size"], validation=False)["result"]
        verdict = _verdict(result["score"], case["score"])
        scores = [f"{each['score']:.6g}" for each in (case, result)]
        seconds = duration(time.perf_counter() - start)
        rows.append(
            [case["data"], case["criterion"]["name"], case["size"], *scores, verdict, result["guarantee"], seconds]
        )
    return markdown(["Data", "Criterion", "Size", "Best known", "`auto`", "", "Guarantee", "Time"], rows)


def gap_closed(client):
    """The share of the way from SFS to the best known J, at default settings, over ten seeds."""
    cases = [case for case in _cases() if case["data"] == "sonar" and case["size"] in (10, 12)]
    dataset = upload(client, as_csv(public("sonar")))
    rows = []
    for search in STOCHASTIC:
        rows.append([f"`{search}`"])
        for case in cases:
            job = {"dataset": dataset, "criterion": case["criterion"], "size": case["size"], "search": search}
            results = [client.run(**job, seed=seed)["result"] for seed in range(100, 110)]
            closed = (statistics.mean(each["score"] for each in results) - case["sfs"]) / (case["score"] - case["sfs"])
            rows[-1].append(f"{closed:.0%} in {duration(statistics.mean(each['seconds'] for each in results))}")
    return markdown(["Search", *(f"{case['criterion']['name']}, size {case['size']}" for case in cases)], rows)


def main(*asked):
    parts = {"peers": (at_equal_time, 1), "optima": (against_optima, 2), "stochastic": (gap_closed, 1)}
    for measure, workers in (parts[name] for name in asked or parts):
        with threadpool_limits(1), running_service(workers=workers) as service:
            print(f"{measure.__doc__} Workers: {workers}.\n\n{measure(service.client)}\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
