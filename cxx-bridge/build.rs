//! Generates and compiles the bridge's glue, which includes no header of LLVM. So one library
//! serves every major, and `Library.cmake` compiles the rest of the C++ for each.

fn main() {
    for watched in ["cpp/Bridge.h", "src/ffi.rs"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    // Without RTTI, a host that was built without it can load us too.
    cxx_build::bridge("src/ffi.rs")
        .include("cpp")
        .std("c++17")
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden"])
        .debug(false)
        .compile("myanalysis-glue");
}
