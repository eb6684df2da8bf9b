"""Configures lit. tests/tests/lit.rs passes the parameters."""

import os

import lit.formats

config = globals()["config"]
params = globals()["lit_config"].params
major = int(params["major"])
root = params["root"]
plugin = f'"{root}/build/{major}/lib/myAnalysis.so"'

config.name = f"myAnalysis-{major}"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".c", ".cpp", ".f90", ".ll", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = f"{root}/target/lit-{major}"
config.environment["PATH"] = params["bin"] + os.pathsep + os.environ["PATH"]
config.available_features.add(f"llvm-{major}")
# The one major whose flang the tests install.
if major == 22:
    config.available_features.add("flang")

# LLVM 14 needs to be asked for opaque pointers, and to load a plugin before it reads its flags.
opaque = "-opaque-pointers" if major == 14 else ""
early = f"-load {plugin}" if major == 14 else ""
loaded = f"clang -fplugin={plugin} -fpass-plugin={plugin}"
config.substitutions += [
    ("%opt-typed", f"opt {early} -load-pass-plugin {plugin}"),
    ("%opt", f"opt {opaque} {early} -load-pass-plugin {plugin}"),
    ("%flang", f"flang -fpass-plugin={plugin}"),
    ("%clang", f"{loaded} -c -o %t.o"),
    # Links a program, and checks the directives' answers against the source's comments.
    ("%transform", f"{loaded} -ffp-contract=off -Rpass=myAnalysis -Xclang -verify -o %t"),
    ("%opaque", opaque),
    ("%listen", "-Rpass-analysis=myAnalysis -fno-caret-diagnostics"),
    # Inlined and in canonical loop form, but not unrolled.
    ("%to-ir", "clang -O1 -Xclang -disable-llvm-passes -emit-llvm -c -o -"),
    ("%canonical", "cgscc(inline),function(sroa,early-cse,simplifycfg,loop(loop-rotate))"),
    ("%plugin", plugin),
    ("%root", f'"{root}"'),
    ("%major", str(major)),
]
