//! `myanalysis_enable` and the commands behind it, from a prefix that has been copied elsewhere.

use std::fs;

use anyhow::Result;
use myanalysis_tests::cmake::Project;
use myanalysis_tests::toolchain::{Toolchain, root};

const NINJA: &str = "-GNinja";
const MAKE: &str = "-GUnix Makefiles";

fn project() -> Result<Project> {
    let llvm = Toolchain::from_env()?;
    let project = Project::new(&root().join("tests/cmake"), &llvm)?;
    project.copy(&llvm.prefix(), "prefix")?;
    Ok(project)
}

fn verdicts(log: &str, distance: u32) -> usize {
    log.matches(&format!("flow dependence, distance {distance}")).count()
}

fn assert_prints(project: &Project, expected: &str) -> Result<()> {
    for program in ["build/app", "build/plain"] {
        assert_eq!(project.run(project.path(program), &[])?, expected);
    }
    Ok(())
}

fn change_plugin(project: &Project) -> Result<()> {
    let plugin = project.path("prefix/lib/myAnalysis.so");
    Ok(fs::write(&plugin, [fs::read(&plugin)?, vec![0]].concat())?)
}

/// Builds, then changes in turn nothing, a header, the plugin and an option.
fn follow_changes(
    generator: &str,
    enable: &str,
    settings: &[&str],
    runs: usize,
) -> Result<Project> {
    let project = project()?;
    let configure = |more: &str| {
        project.configure(
            &[&[generator, &format!("-DENABLE={enable} REMARKS {more}")], settings].concat(),
        )
    };
    let expect = |distance, count| -> Result<()> {
        let log = project.build()?;
        assert_eq!(verdicts(&log, distance), count, "{log}");
        Ok(())
    };
    configure("")?;
    expect(3, runs)?;
    assert_prints(&project, "34 42 7\n")?;
    expect(3, 0)?;
    project.edit("source/lib/sound.h", "DELAY 3", "DELAY 4")?;
    expect(4, runs)?;
    assert_prints(&project, "25 42 7\n")?;
    change_plugin(&project)?;
    expect(4, runs)?;
    configure("FILTER e?ho other")?;
    expect(4, runs)?;
    configure("FILTER other")?;
    expect(4, 0)?;
    Ok(project)
}

#[test]
fn file_by_file() -> Result<()> {
    [NINJA, MAKE]
        .iter()
        .try_for_each(|generator| follow_changes(generator, "app signal", &[], 1).map(drop))
}

#[test]
fn into_lto_links() -> Result<()> {
    // Both programs' links optimise the library. lld 14 takes no plugin, so there its compile does.
    let runs = if Toolchain::from_env()?.major == 14 { 1 } else { 2 };
    follow_changes(NINJA, "app signal", &["-DIPO=ON"], runs)?;
    follow_changes(MAKE, "app signal LTO full", &["-DIPO=ON"], runs).map(drop)
}

#[test]
fn over_the_whole_program() -> Result<()> {
    for generator in [NINJA, MAKE] {
        let project = follow_changes(generator, "app WHOLE_PROGRAM", &[], 1)?;
        let nm = Toolchain::from_env()?.bin.join("llvm-nm");
        let symbols = project.run(nm, &["--defined-only", "build/app.whole.bc"])?;
        for (name, is_there) in [("main", true), ("echo", true), ("unused", false)] {
            assert_eq!(symbols.contains(&format!("T {name}\n")), is_there, "{symbols}");
        }
    }
    Ok(())
}

#[test]
fn the_users_own_pass_runs_last_in_every_mode() -> Result<()> {
    let project = project()?;
    let source =
        format!("-DOWN_PASS={}", root().join("examples/client/CarriedStores.cpp").display());
    let config = format!("-DLLVM_CONFIG={}", std::env::var("LLVM_CONFIG")?);
    let own =
        "PLUGINS own-pass PASSES [[simplifycfg<keep-loops;no-switch-to-lookup>]] carried-stores";
    for targets in ["signal", "app WHOLE_PROGRAM", "app signal LTO thin"] {
        project.configure(&[NINJA, &source, &config, &format!("-DENABLE={targets} {own}")])?;
        let log = project.run("ninja", &["-C", "build", "app"])?;
        assert!(log.contains("echo: "), "{targets}: {log}");
        assert_eq!(project.run(project.path("build/app"), &[])?, "34 42 7\n");
    }
    Ok(())
}

#[test]
fn ccache_hits_until_the_plugin_or_an_option_changes() -> Result<()> {
    let mut project = project()?;
    project.environment.push(("CCACHE_DIR", project.path("ccache")));
    let hits = |enable: &str| -> Result<bool> {
        project.configure(&[
            NINJA,
            "-DCMAKE_C_COMPILER_LAUNCHER=ccache",
            &format!("-DENABLE={enable}"),
        ])?;
        project.run("ninja", &["-C", "build", "clean"])?;
        project.run("ccache", &["--zero-stats"])?;
        assert_eq!(verdicts(&project.run("ninja", &["-C", "build", "signal"])?, 3), 1);
        let statistics = project.run("ccache", &["--print-stats"])?;
        let is_all = |counter| statistics.contains(&format!("\n{counter}\t3\n"));
        assert!(
            is_all("cache_miss") || is_all("direct_cache_hit") || is_all("preprocessed_cache_hit"),
            "{statistics}"
        );
        Ok(!is_all("cache_miss"))
    };
    assert!(!hits("signal REMARKS")?);
    assert!(hits("signal REMARKS")?);
    assert!(!hits("signal REMARKS BUDGET 900000")?);
    change_plugin(&project)?;
    assert!(!hits("signal REMARKS")?);
    Ok(())
}

#[test]
fn mistakes_stop_the_configure_step() -> Result<()> {
    let refusal = |project: &Project, enable: &str, words: &str| {
        let error = project.configure(&[NINJA, &format!("-DENABLE={enable}")]).expect_err(enable);
        let message = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(message.contains(words), "{message}");
    };
    let project = project()?;
    refusal(&project, "app BUDGET lots", "'lots' is not a value of option 'budget'");
    refusal(&project, "app WHOLE", "'WHOLE' is neither a target nor a keyword");
    refusal(&project, "signal WHOLE_PROGRAM", "is for the program or shared library");
    fs::remove_dir_all(project.path("prefix/lib/myAnalysis"))?;
    refusal(&project, "app", "has no plugin here");

    let mut with_gcc = self::project()?;
    with_gcc.environment = vec![("CC", "gcc".into()), ("CXX", "g++".into())];
    refusal(&with_gcc, "app", "is not clang, and myAnalysis runs only in clang: use clang");
    Ok(())
}

/// As Meson and a shell's `$(...)` use them.
#[test]
fn plain_flags_need_only_be_split() -> Result<()> {
    let project = project()?;
    // This path has no space, which the project's own has.
    let plain = tempfile::tempdir()?;
    let prefix = plain.path().join("prefix");
    project.run("cp", &["-R", "prefix", &prefix.to_string_lossy()])?;
    let clang = project.environment[0].1.to_string_lossy();
    let wishes = ["flags", "--clang", &clang, "--remarks", "budget=900000"];
    let flags = project.run(prefix.join("bin/myanalysis"), &wishes)?;
    let all = Vec::from_iter(flags.split_whitespace().chain(["-O2", "-c", "source/lib/echo.c"]));
    assert_eq!(verdicts(&project.run(&*clang, &all)?, 3), 1);
    Ok(())
}

#[test]
fn flags_serve_a_makefile_and_doctor_tells_a_broken_plugin() -> Result<()> {
    let project = project()?;
    let rule = "all:\n\t$(CC) $(shell prefix/bin/myanalysis flags --clang $(CC) --remarks budget=900000) \
                -O2 -c source/lib/echo.c\n";
    fs::write(project.path("Makefile"), rule)?;
    assert_eq!(verdicts(&project.run("make", &[])?, 3), 1);

    let clang = project.environment[0].1.to_string_lossy();
    let doctor =
        || project.run(project.path("prefix/bin/myanalysis"), &["doctor", "--clang", &clang]);
    assert!(doctor()?.contains("finds a known dependence"));
    fs::write(project.path("prefix/lib/myAnalysis.so"), "damaged")?;
    assert!(doctor().is_err());
    Ok(())
}
