//! Tells our version, and refuses to run in another major of LLVM, whose classes we would misread.

use std::ffi::{CStr, c_char, c_uint};

use libloading::os::unix::Library;

/// `LTOCodeGenerator::getVersionString()`, which majors before 16 have in place of `LLVMGetVersion`.
const VERSION_STRING: &[u8] = b"_ZN4llvm16LTOCodeGenerator16getVersionStringEv\0";

/// The version of the LLVM that loaded us, if it exports a way to ask.
fn host_version() -> Option<String> {
    let host = Library::this();
    // SAFETY: both functions have had these signatures in every release that has them.
    unsafe {
        if let Ok(get) = host
            .get::<unsafe extern "C" fn(&mut c_uint, &mut c_uint, &mut c_uint)>(b"LLVMGetVersion\0")
        {
            let (mut major, mut minor, mut patch) = (0, 0, 0);
            get(&mut major, &mut minor, &mut patch);
            return Some(format!("{major}.{minor}.{patch}"));
        }
        let text = host.get::<unsafe extern "C" fn() -> *const c_char>(VERSION_STRING).ok()?();
        Some(CStr::from_ptr(text).to_string_lossy().rsplit(' ').next()?.to_owned())
    }
}

/// Ends the process with an error if the host is of another major. No host offers a gentler way
/// to refuse: those that are told of a bad plugin abort.
pub fn require_host_major(built_for: &str) {
    let major = |version: &str| version.split('.').next().unwrap_or_default().to_owned();
    if let Some(host) = host_version().filter(|host| major(host) != major(built_for)) {
        eprintln!(
            "myAnalysis: error: this plugin was built for LLVM {built_for}, but LLVM {host} loaded it; \
             use the one that 'scripts/build {}' makes",
            major(&host)
        );
        std::process::exit(1);
    }
}

/// Part of the C API. The build also names it to pull this crate out of its archive.
#[unsafe(no_mangle)]
pub extern "C" fn LLVMGetMyAnalysisVersion() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
