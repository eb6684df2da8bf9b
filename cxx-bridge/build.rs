//! Compiles the C++ half against the LLVM that `LLVM_CONFIG` names.

use std::process::Command;

const SUPPORTED: std::ops::RangeInclusive<u32> = 14..=22;

fn main() {
    for watched in ["cpp", "include", "src/ffi.rs"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    let config = std::env::var("LLVM_CONFIG")
        .expect("set LLVM_CONFIG to an llvm-config, or run scripts/build");
    let ask = |flag| {
        let output = Command::new(&config)
            .arg(flag)
            .output()
            .unwrap_or_else(|error| panic!("cannot run {config}: {error}"));
        String::from_utf8(output.stdout).expect("llvm-config prints text").trim().to_owned()
    };
    let version = ask("--version");
    let major = version.split('.').next().and_then(|major| major.parse().ok());
    assert!(
        major.is_some_and(|major| SUPPORTED.contains(&major)),
        "{config} is LLVM '{version}'; myAnalysis needs one in {SUPPORTED:?}"
    );

    let mut build = cxx_build::bridge("src/ffi.rs");
    let sources =
        std::fs::read_dir("cpp").expect("the C++ sources").flatten().map(|entry| entry.path());
    build
        .files(sources.filter(|path| path.extension().is_some_and(|extension| extension == "cpp")));
    build.includes(["cpp", "include"]).flag("-isystem").flag(ask("--includedir"));
    build.flags(
        ask("--cxxflags")
            .split_whitespace()
            .filter(|flag| flag.starts_with("-D") || flag.starts_with("-stdlib")),
    );
    build.define("MYANALYSIS_VERSION", concat!("\"", env!("CARGO_PKG_VERSION"), "\""));
    // A build without assertions needs none of LLVM's checking code, which its library then lacks.
    if ask("--assertion-mode") == "OFF" {
        build.define("NDEBUG", None);
    }
    // Without RTTI, a host that was built without it can load us too.
    build.std("c++17").flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden"]);
    build
        .opt_level(if cfg!(debug_assertions) { 0 } else { 2 })
        .debug(false)
        .compile("myanalysis-cxx");
}
