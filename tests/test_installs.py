"""The package as a user gets it, in new environments outside the checkout."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.installs

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
(ATTRS,) = SETTINGS["project"]["dependencies"]
REQUIREMENTS = itertools.chain(
    [ATTRS],
    SETTINGS["build-system"]["requires"],
    *SETTINGS["project"]["optional-dependencies"].values(),
)
FLOORS = sorted({text.replace(">=", "==") for text in REQUIREMENTS if ">=" in text})
OLDEST_ATTRS = ATTRS.replace(">=", "==")
OLDEST_JAXTYPING = "jaxtyping==0.3.2"
PYINSTALLER = "pyinstaller==6.22.3"
TEST_TOOLS = ["hypothesis", "pytest"]
NO_COMPILER = {"CC": "false"}
USERS_FILES = [ROOT / f"tests/data/user_{name}.py" for name in ("program", "front_end")]
FREE_THREADED_TESTS = [
    "tests/test_concurrency.py",
    "tests/test_promises.py",
    "tests/buffers",
    "tests/support",
    "tests/types",
    "tests/reflect",
]
FLOOR_TESTS = [
    *("tests/types", "tests/reflect", "tests/test_strategies.py"),
    *(
        "tests/dialects/test_packages.py",
        "tests/dialects/test_onnx.py",
        "tests/buffers/test_memory.py",
    ),
]


def interpreter(version):
    """Find one that runs. A version manager's stand-in for it may not."""
    for folder in os.get_exec_path():
        python = shutil.which(f"python{version}", path=folder)
        if python and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return python
    return pytest.skip(f"python{version} is not on the path")


class Environment:
    def __init__(self, home, *requirements, python=sys.executable, **variables):
        self.home = home
        self.variables = os.environ | {"PYTHONPATH": "", "TYPEIR_BACKEND": ""} | variables
        subprocess.run([python, "-m", "venv", home], check=True)
        self.run("pip", "install", "--no-cache-dir", "--no-compile", *requirements)

    def run(self, program, *arguments, **options):
        command = [self.home / "bin" / program, *arguments]
        return subprocess.check_output(
            command, cwd=self.home, env=self.variables, text=True, **options
        )


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the working tree, without what git ignores."""
    folder = tmp_path_factory.mktemp("checkout")
    git = ["git", "-c", "user.name=test", "-c", "user.email=", f"--git-dir={folder / '.git'}"]
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for command in (["add", "."], ["commit", "--quiet", "--message=all"]):
        subprocess.run([*git, f"--work-tree={ROOT}", *command], cwd=ROOT, check=True)
    subprocess.run(["git", "checkout", "--quiet", "."], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def sources(checkout):
    subprocess.run([sys.executable, "-m", "build", checkout], check=True)
    (sdist,), (wheel,) = (checkout.glob(f"dist/*.{suffix}") for suffix in ("tar.gz", "whl"))
    return {"sdist": sdist, "wheel": wheel, "git": f"git+{checkout.as_uri()}"}


@pytest.fixture(scope="module")
def installed(sources, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("native"), sources["wheel"])


def check_the_main_job(user, backend):
    assert f"The {backend} backend" in user.run("python", ROOT / "docs/examples/quickstart.py")
    assert user.run("typeir", "promote", "i8", "u8", "--rules", "numpy") == "Int16\n"
    for program in USERS_FILES:
        user.run("python", program)


def run_tests(user, checkout, *paths):
    """Run some of the test suite on the installed package."""
    shutil.copytree(checkout / "tests", user.home / "tests")
    shutil.copy(checkout / "pyproject.toml", user.home)
    command = [user.home / "bin/python", "-m", "pytest", "--quiet", *paths]
    subprocess.run(command, cwd=user.home, env=user.variables, check=True)


@pytest.mark.parametrize(
    ("source", "version", "variables", "attrs", "backend"),
    [
        ("sdist", "3.11", NO_COMPILER, ATTRS, "python"),
        ("git", "3.13", {"CFLAGS": "-mfpmath=387"}, ATTRS, "python"),
        ("wheel", "3.13", NO_COMPILER, OLDEST_ATTRS, "native"),
        ("wheel", "3.14", NO_COMPILER, ATTRS, "native"),
    ],
)
def test_the_main_job(sources, tmp_path, source, version, variables, attrs, backend):
    user = Environment(tmp_path, sources[source], attrs, python=interpreter(version), **variables)
    check_the_main_job(user, backend)


def test_each_dependency_at_its_floor(sources, checkout, tmp_path):
    user = Environment(tmp_path, *FLOORS, OLDEST_JAXTYPING)
    user.run("pip", "install", "--no-build-isolation", "--no-deps", sources["sdist"])
    check_the_main_job(user, "native")
    run_tests(user, checkout, *FLOOR_TESTS, "-k", "not (reaches_every or on_request)")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_typeir_infer_with_and_without_its_extra(sources, installed, tmp_path, source):
    wanted = f"{sources[source]}{'#egg=typeir' * (source == 'git')}[onnx]"
    user, model = Environment(tmp_path, wanted, **NO_COMPILER), tmp_path / "model.onnx"
    (tmp_path / "rows.py").write_text("import numpy\ndef mean(x): return numpy.mean(x, axis=1)")
    printed = user.run("typeir", "infer", "rows.py:mean", "--arg", "x=Tensor[i8,(N,3)]")
    assert "Tensor[Float64,(N)]" in printed
    graph = '<ir_version: 10, opset_import: ["": 21]> g (float[N,3] x) => (y) {y = Transpose(x)}'
    user.run(
        "python", "-c", f"import onnx; onnx.save(onnx.parser.parse_model({graph!r}), 'model.onnx')"
    )
    assert "Tensor[Float32,(3,N)]" in user.run("typeir", "infer", model)
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        installed.run("typeir", "infer", model, stderr=subprocess.PIPE)
    assert re.fullmatch(r".*pip install .*onnx.*\n", refusal.value.stderr)


def test_a_build_with_fast_math(sources, checkout, tmp_path):
    requirements = sources["sdist"], *TEST_TOOLS
    user = Environment(tmp_path, *requirements, python=interpreter("3.12"), CFLAGS="-ffast-math")
    check_the_main_job(user, "native")
    program = "import typeir; print(typeir.buffers.backend(), float('5e-324') * 2)"
    assert user.run("python", "-c", program) == "native 1e-323\n"
    run_tests(user, checkout, "tests/buffers/test_native.py", "-k", "every_pair_in_every_mode")


def test_free_threaded_python(sources, checkout, tmp_path):
    user = Environment(tmp_path, sources["git"], *TEST_TOOLS, python=interpreter("3.14t"))
    check_the_main_job(user, "native")
    program = "import sys, typeir; print(typeir.buffers.backend(), sys._is_gil_enabled())"
    assert user.run("python", "-c", program) == "native False\n"
    run_tests(user, checkout, *FREE_THREADED_TESTS)


def test_a_program_frozen_by_pyinstaller(sources, tmp_path):
    user = Environment(tmp_path, sources["wheel"], PYINSTALLER)
    program = ROOT / "tests/data/frozen_program.py"
    user.run("pyinstaller", "--log-level=WARN", "--name=app", program)
    printed = user.run("python", program)
    assert printed.endswith("native [97, 98]\n")
    assert user.run(tmp_path / "dist/app/app") == printed


@pytest.mark.parametrize(
    "checker",
    [["mypy", "--strict", "--python-executable"], ["pyright", "--pythonpath"]],
    ids=["mypy", "pyright"],
)
def test_type_checkers_find_the_mistakes_in_a_user_s_file_and_nothing_else(installed, checker):
    def faulty_lines(texts):
        for name, text in texts.items():
            (installed.home / name).write_text(text, "utf-8")
        command = [sys.executable, "-m", *checker, installed.home / "bin/python", *texts]
        finished = subprocess.run(command, cwd=installed.home, capture_output=True, text=True)
        print(finished.stdout, finished.stderr)
        lines = set(re.findall(r"(user_\w+\.py:\d+):.* error:", finished.stdout))
        assert finished.returncode == bool(lines)
        return lines

    texts = {path.name: path.read_text("utf-8") for path in USERS_FILES}
    lines = ((name, *line) for name in texts for line in enumerate(texts[name].splitlines(), 1))
    marked = {f"{name}:{n}" for name, n, line in lines if "# type: ignore" in line}
    assert faulty_lines(texts) == set()
    assert (
        faulty_lines({name: re.sub("# type: ignore.*", "", texts[name]) for name in texts})
        == marked
    )


def test_the_weights_of_a_real_model(installed, tmp_path):
    np, hub = pytest.importorskip("numpy"), pytest.importorskip("huggingface_hub")
    path = hub.hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    tensors = list(pytest.importorskip("safetensors.numpy").load_file(path).values())
    weights = np.concatenate([x.ravel() for x in tensors if x.dtype == np.float32])
    assert weights.size > 22_000_000

    source, out = tmp_path / "weights.f32", tmp_path / "weights.f16"
    weights.tofile(source)
    report = installed.run("typeir", "convert", source, out, "--from=f32", "--to=f16", "--json")
    assert json.loads(report)["backend"] == "native"
    assert np.array_equal(np.fromfile(out, np.uint16), weights.astype(np.float16).view(np.uint16))

    program = "from typeir import *\nfor text in open(0): print(storage_size(parse(text)))"
    texts = "\n".join(f"Tensor[{x.dtype},{x.shape}]" for x in tensors)
    sizes = installed.run("python", "-c", program, input=texts).split()
    assert list(map(int, sizes)) == [x.nbytes for x in tensors]
