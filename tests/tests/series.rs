//! Every series applies to its upstream release. Plain `git am` is the truth for the tool.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use myanalysis_tests::toolchain::{Toolchain, root, run};
use myanalysis_tests::{cache, sources};

#[test]
fn every_series_applies_and_exports_unchanged() -> Result<()> {
    let tool = Toolchain::from_env()?.prefix().join("bin/myanalysis");
    let majors = sources::files(&root().join("llvm-patches"), "[0-9]*")?;
    for series in &majors {
        let major = series.file_name().unwrap_or_default().to_string_lossy().parse()?;
        let patches = sources::files(series, "*.patch")?;
        let tree = tempfile::tempdir()?;
        let in_tree = |program: &Path, arguments: &[&str]| {
            let mut command = Command::new(program);
            for role in ["AUTHOR", "COMMITTER"] {
                command.env(format!("GIT_{role}_NAME"), "Test");
                command.env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
            }
            run(command.current_dir(&tree).args(arguments))
        };
        let git = |arguments: &[&str]| in_tree(Path::new("git"), arguments);

        run(Command::new("cp").arg("-RT").arg(upstream(major, &patches)?).arg(tree.path()))?;
        git(&["init", "--initial-branch=upstream"])?;
        git(&["add", "--force", "."])?;
        git(&["commit", "--message=Upstream"])?;

        git(&["switch", "--create", "by-git"])?;
        for patch in &patches {
            git(&["am", &patch.to_string_lossy()])?;
        }
        git(&["switch", "--create", "by-tool", "upstream"])?;
        in_tree(&tool, &["patch", "apply"])?;
        // The tool adds the sources, and nothing else differs.
        git(&["diff", "--exit-code", "--diff-filter=a", "by-git", "by-tool"])?;
        let manifest = "llvm/lib/Transforms/MyAnalysis/Cargo.toml";
        in_tree(Path::new("cargo"), &["tree", "--locked", "--manifest-path", manifest])?;

        let exported = tempfile::tempdir()?;
        in_tree(&tool, &["patch", "export", "--to", &exported.path().to_string_lossy()])?;
        run(Command::new("diff").arg("--recursive").arg(series).arg(exported.path()))?;

        // Squashed, the series is known by its content alone, also where the lines have moved.
        git(&["switch", "--create", "drifted", "upstream"])?;
        let edited = git(&["diff", "--name-only", "--diff-filter=M", "upstream", "by-git"])?;
        for path in String::from_utf8(edited.stdout)?.lines().map(|path| tree.path().join(path)) {
            fs::write(&path, [&b"\n\n"[..], &fs::read(&path)?].concat())?;
        }
        git(&["commit", "--all", "--message=Drift"])?;
        for base in ["upstream", "drifted"] {
            git(&["switch", "--detach", base])?;
            in_tree(&tool, &["patch", "apply"])?;
            git(&["reset", "--soft", base])?;
            git(&["commit", "--message=Squashed"])?;
            in_tree(&tool, &["patch", "revert"])?;
            git(&["diff", "--exit-code", base])?;
        }
    }
    Ok(())
}

/// The files of a release that the patches change, and those that tell its version.
fn upstream(major: u32, patches: &[impl AsRef<Path>]) -> Result<std::path::PathBuf> {
    let mut paths = BTreeSet::from(["llvm/CMakeLists.txt", "cmake"].map(String::from));
    for patch in patches {
        let text = fs::read_to_string(patch)?;
        paths.extend(text.lines().filter_map(|line| Some(line.strip_prefix("--- a/")?.into())));
    }
    let paths = Vec::from_iter(paths);
    cache::entry(&format!("sources/patched-files-{major}"), &paths, |folder| {
        sources::unpack_llvm(major, &paths, folder)
    })
}
