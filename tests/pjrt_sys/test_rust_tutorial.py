"""Follows the steps of docs/rust.md, with the page's own files and commands."""

import os
import re
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(language):
    page = (ROOT / "docs" / "rust.md").read_text()
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page, re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found]


def test_the_tutorial_passes_options_in_from_python(tmp_path):
    def run(*command, **options):
        return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options)

    run("cargo", "new", "--quiet", "--lib", "--vcs", "none", "my_runtime", cwd=tmp_path)
    crate = tmp_path / "my_runtime"
    manifest = (crate / "Cargo.toml").read_text().replace("[dependencies]", blocks("toml")[0])
    (crate / "Cargo.toml").write_text(manifest.replace("../xla_prost", str(ROOT)))
    # The page's other Rust example is compiled too.
    (crate / "src" / "lib.rs").write_text("#![allow(dead_code)]\n" + "\n".join(blocks("rust")))

    shared_build = {
        **os.environ,
        "CARGO_TARGET_DIR": str(ROOT / "target"),
        "CARGO_PROFILE_DEV_DEBUG": "line-tables-only",
    }
    maturin = [sys.executable, "-m", "maturin", "build", "-i", sys.executable, "-o", "dist"]
    run(*maturin, cwd=crate, env=shared_build)
    zipfile.ZipFile(next(crate.glob("dist/*.whl"))).extractall(tmp_path / "site")

    program = re.search(r'python -c "(.*)"', blocks("sh")[-1], re.DOTALL)[1]
    assert run(sys.executable, "-c", program, cwd=tmp_path / "site").stdout == "2\n"
