from collections import Counter
from pathlib import Path

import grimp
import networkx as nx

PACKAGES = ("loadmesh", "loadmesh_node", "loadmesh_coordinator", "loadmesh_cli")


def test_no_module_imports_itself_by_any_way_round_late_imports_included():
    imports = grimp.build_graph(*PACKAGES, cache_dir=None)
    graph = nx.DiGraph((a, b) for a in imports.modules for b in imports.find_modules_directly_imported_by(a))
    assert len(graph) > 100
    assert [part for part in nx.strongly_connected_components(graph) if len(part) > 1] == []


def test_every_folder_can_be_taken_in_at_a_glance():
    root = Path(__file__).parents[1]
    files = [file for top in ("shared", "node", "coordinator", "cli") for file in (root / top).rglob("*.py")]
    modules = Counter(str(file.parent.relative_to(root)) for file in files if file.name != "__init__.py")
    assert 0 < modules["shared/loadmesh"] <= 6
    assert {folder: count for folder, count in modules.items() if count > 16} == {}
