"""Runs a patched tree's llvm/test on the relinked tools. tests/tests/patched.rs passes the parameters."""

import os
import sys

import lit.formats

config = globals()["config"]
params = globals()["lit_config"].params
patched = f"{params['root']}/build/{params['major']}-patched"

config.name = f"LLVM-{params['major']}"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".ll"]
config.excludes = ["Inputs"]
config.test_source_root = f"{patched}/source/llvm/test"
config.test_exec_root = f"{patched}/test"
config.environment["PATH"] = os.pathsep.join([f"{patched}/bin", params["bin"], os.environ["PATH"]])
config.targets = frozenset(["AArch64", "ARM", "PowerPC", "X86"])
config.available_features.update(f"{name.lower()}-registered-target" for name in config.targets)
config.available_features.add("default_triple")
# Debian links Polly into its tools, as LLVM's tests can link an example extension.
config.substitutions.append(("%llvmcheckext", "CHECK-NOEXT"))
config.substitutions.append(("%python", sys.executable))
