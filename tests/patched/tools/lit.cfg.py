"""Tests the patched opt, clang and lld. tests/tests/patched.rs passes the parameters."""

import os

import lit.formats

config = globals()["config"]
params = globals()["lit_config"].params
major, root = params["major"], params["root"]
patched = f"{root}/build/{major}-patched"

config.name = f"patched-{major}"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".c", ".test"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = f"{patched}/test-tools"
config.environment["PATH"] = os.pathsep.join([f"{patched}/bin", params["bin"], os.environ["PATH"]])
config.available_features.add(f"llvm-{major}")
config.substitutions += [
    ("%listen", "-g -Rpass-analysis=myAnalysis -fno-caret-diagnostics"),
    ("%plugin", f'"{root}/build/{major}/lib/myAnalysis.so"'),
    ("%patched", f'"{patched}"'),
    ("%stock", f'"{params["bin"]}"'),
    ("%root", f'"{root}"'),
]
