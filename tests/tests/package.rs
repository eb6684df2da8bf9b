//! The ways to install, zstd in each mode, and other hosts. Too slow for CI: `scripts/check-package` runs this.

use std::fs;
use std::path::Path;

use anyhow::Result;
use myanalysis_tests::cmake::Project;
use myanalysis_tests::sources;
use myanalysis_tests::toolchain::{Toolchain, root};

fn example() -> Result<Project> {
    Project::new(&root().join("examples/cmake"), &Toolchain::from_env()?)
}

fn packaged(pattern: &str) -> Result<String> {
    Ok(sources::files(&root().join("build/package"), pattern)?[0].to_string_lossy().into_owned())
}

/// Builds, runs and reports, and checks that nothing names this checkout.
fn use_example(project: &Project, tool: &Path, settings: &[&str]) -> Result<()> {
    project.configure(&[&["-GNinja"], settings].concat())?;
    assert!(project.build()?.contains("flow dependence, distance 2"));
    assert_eq!(project.run(project.path("build/smooth"), &[])?, "1\n");
    let report = project.run(tool, &["report", "build"])?;
    assert!(report.contains("level[t-2]"), "{report}");
    project.run(tool, &["doctor"])?;
    let commands = fs::read_to_string(project.path("build/compile_commands.json"))?;
    assert!(!commands.contains(&*root().to_string_lossy()), "{commands}");
    Ok(())
}

#[test]
fn from_the_tarball() -> Result<()> {
    let project = example()?;
    fs::create_dir(project.path("prefix"))?;
    project.run("tar", &["-xf", &packaged("*.tar.gz")?, "-C", "prefix", "--strip-components=1"])?;
    use_example(&project, &project.path("prefix/bin/myanalysis"), &[])
}

#[test]
fn from_the_deb() -> Result<()> {
    let project = example()?;
    project.run("dpkg-deb", &["--extract", &packaged("*.deb")?, "root"])?;
    fs::rename(project.path("root/usr"), project.path("prefix"))?;
    use_example(&project, &project.path("prefix/bin/myanalysis"), &[])
}

#[test]
fn from_fetch_content() -> Result<()> {
    let project = example()?;
    project.run("git", &["clone", "--bare", &root().to_string_lossy(), "origin.git"])?;
    let url = format!("-DMYANALYSIS_URL=file://{}", project.path("origin.git").display());
    use_example(
        &project,
        &project.path("build/_deps/myanalysis-build/prefix/bin/myanalysis"),
        &[&url],
    )
}

#[test]
fn zstd_round_trips_in_every_mode() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    let project = Project::new(&root().join("tests/real/zstd"), &llvm)?;
    project.copy(&llvm.prefix(), "prefix")?;
    let library = format!("-DZSTD={}", sources::zstd_library()?.display());
    let data = sources::sqlite()?.path;
    let mut results = Vec::new();
    for mode in ["app;zstd", "app;zstd;LTO;thin", "app;zstd;LTO;full", "app;WHOLE_PROGRAM"] {
        project.configure(&["-GNinja", &library, &format!("-DENABLE={mode};REMARKS")])?;
        let verdicts = project.build()?.matches("carried: ").count();
        assert!(verdicts >= 50, "{mode} gave {verdicts} verdicts of 'carried'");
        results.push(project.run(project.path("build/app"), &[&data.to_string_lossy()])?);
    }
    assert!(
        results.iter().all(|sizes| *sizes == results[0] && sizes.lines().count() == 4),
        "{results:?}"
    );
    Ok(())
}

#[test]
fn flang_and_rustc_load_the_plugin() -> Result<()> {
    let llvm = Toolchain::from_env()?;
    let mut project = example()?;
    project.environment.push(("RUSTC_BOOTSTRAP", "1".into()));
    let fortran = "subroutine echo(n, x)\n  real :: x(n)\n  do i = 4, n\n    x(i) = x(i - 3) * 2\n  end do\nend\n";
    let rust = "#[no_mangle] pub fn echo(x: &mut [f32; 999]) { for i in 3..999 { x[i] = x[i - 3] * 2.0 } }";
    fs::write(project.path("echo.f90"), fortran)?;
    fs::write(project.path("echo.rs"), rust)?;
    let [for_flang, for_rustc] = ["-fpass-plugin", "-Zllvm-plugins"]
        .map(|flag| format!("{flag}={}", llvm.plugin().display()));
    for remarks in [
        project.run(
            llvm.bin.join("flang"),
            &["-O3", &for_flang, "-Rpass-analysis=myAnalysis", "-c", "echo.f90"],
        )?,
        project.run(
            "rustc",
            &["-O", "-g", &for_rustc, "-Cremark=myAnalysis", "--crate-type=lib", "echo.rs"],
        )?,
    ] {
        assert!(remarks.contains("flow dependence, distance 3"), "{remarks}");
    }
    Ok(())
}
