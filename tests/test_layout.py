"""The direction of imports, the lazy ones included, and the size of folders."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__"): path
    for folder in ("engine", "store", "worker", "service")
    for path in (ROOT / folder).rglob("*.py")
}
PACKAGES = ["featsieve", "featsieve_store", "featsieve_worker", "featsieve_service"]
ENGINE_LAYERS = [
    "machine migrations stamp types errors arrays steps constraints wording findings targets result costs",
    "compiled",
    "data",
    "subsets trees",
    "criteria",
    "evaluation",
    "searches",
    "spec",
    "planning",
    "wire",
    "validation",
    "execution",
    "warmup report",
    "selector",
]


def imports_of(module):
    for node in ast.walk(ast.parse(SOURCES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield name if (name := f"{node.module}.{alias.name}") in SOURCES else node.module


IMPORTS = {module: set(imports_of(module)) & SOURCES.keys() - {module} for module in SOURCES}


def test_no_module_imports_itself_by_any_route():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(SOURCES)


def upward(rank):
    ranked = [(module, other) for module in IMPORTS for other in IMPORTS[module] if rank(module) is not None]
    return [(module, other) for module, other in ranked if (rank(other) or 0) > rank(module)]


def test_packages_import_only_those_below_them():
    assert upward(lambda module: PACKAGES.index(module.partition(".")[0])) == []


def test_the_engines_layers_import_only_those_below_them():
    layer_of = {f"featsieve.{name}": place for place, names in enumerate(ENGINE_LAYERS) for name in names.split()}
    assert upward(lambda module: layer_of.get(".".join(module.split(".")[:2]))) == []


def test_no_folder_has_much_over_a_dozen_modules():
    sizes = Counter(path.parent.relative_to(ROOT) for path in SOURCES.values() if path.stem != "__init__")
    assert {folder: size for folder, size in sizes.items() if size > 14} == {}


def test_the_services_programs_import_only_those_below_them():
    layers = [
        "settings listening frames folders",
        "client redis_check",
        "api",
        "pages",
        "app",
        "server supervisor",
        "cli",
    ]
    layer_of = {f"featsieve_service.{name}": place for place, names in enumerate(layers) for name in names.split()}
    assert upward(lambda module: layer_of.get(".".join(module.split(".")[:2]))) == []
