//! A plugin in the wrong LLVM names both versions and does not crash.

use anyhow::Result;
use myanalysis_tests::toolchain::{Toolchain, root};

#[test]
fn other_plugins_are_refused() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    let others = (14..=22).filter(|&major| major != llvm.major);
    let plugins =
        others.map(|major| (major, root().join(format!("build/{major}/lib/myAnalysis.so"))));
    let plugins: Vec<_> = plugins.filter(|plugin| plugin.1.exists()).collect();
    assert!(!plugins.is_empty(), "build a second major first, as scripts/test does");
    for (major, plugin) in plugins {
        let (mut opt, mut clang) = (llvm.tool("opt"), llvm.tool("clang"));
        opt.arg("-load-pass-plugin").arg(&plugin).args(["-passes=myAnalysis", "/dev/null"]);
        clang.arg(format!("-fpass-plugin={}", plugin.display()));
        clang.args(["-O2", "-c", "-xc", "/dev/null", "-o/dev/null"]);
        for mut host in [opt, clang] {
            let output = host.output()?;
            let message = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(1), "{host:?}: {message}");
            assert!(message.contains(&format!("built for LLVM {major}.")), "{host:?}: {message}");
            assert!(message.contains(&format!("but LLVM {}.", llvm.major)), "{host:?}: {message}");
        }
    }
    Ok(())
}
