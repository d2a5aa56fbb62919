import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests.verify.claims import goal_of, proof_of
from vsderive.verify import prover
from vsderive.verify.prover.core.search import MethodFault, attempt

PREFIX = f"{prover.__name__}."


def imports(nodes):
    return [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith(PREFIX)]


def test_no_modules_or_folders_import_one_another_in_a_circle():
    root, modules, folders = Path(prover.__file__).parent, {}, {}
    for path in root.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        assert not imports(node for function in functions for node in ast.walk(function)), f"a late import in {path}"
        name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
        modules[name] = {module.removeprefix(PREFIX) for module in imports(tree.body)}
        folder = name.split(".")[0]
        folders.setdefault(folder, set()).update({module.split(".")[0] for module in modules[name]} - {folder})
    assert len(list(TopologicalSorter(modules).static_order())) == len(modules)
    assert next(TopologicalSorter(folders).static_order()) == "core"


def test_an_exception_in_a_method_fails_the_tests():
    with pytest.raises(MethodFault, match="ZeroDivisionError"):
        attempt(lambda goal, ask: 1 / 0, goal_of("1 == 1"), prover.prove)


def test_a_proof_shows_its_cases_and_subgoals():
    assert str(proof_of("Max(a, 0) - Min(a, 0) == Abs(a) | a: real")).count("\n  where a ") == 2
    proof = proof_of("exp(x) >= 1 + x | x: nonnegative")
    assert (proof.method, proof.statement) == ("monotonicity", "exp(x) >= 1 + x")
    assert [step.statement for step in proof.steps] == ["0 >= 0", "-1 + exp(x) >= 0"]


def test_the_checker_imports_neither_numpy_nor_scipy():
    for path in Path(prover.__file__).parents[1].rglob("*.py"):
        assert not re.search(r"(import|from) (numpy|scipy)", path.read_text(encoding="utf-8")), path
