//! Sources, IR and compile databases, good and bad.

use std::fs;

use anyhow::Result;
use myanalysis_tests::toolchain::run;
use serde_json::{Value, json};

use crate::project::{DEMO, DEMO_VERDICTS, Project, instance, items, string, validated, verdicts};

#[test]
fn any_level_gives_the_same_verdicts() -> Result<()> {
    let project = Project::of(&[DEMO])?;
    for flags in [&["-O0", "-g0"][..], &["-Os"], &["-O3", "-funroll-loops", "-fsanitize=undefined"]]
    {
        assert_eq!(verdicts(&project.json(&[&["loops.c", "--"], flags].concat())?), DEMO_VERDICTS);
    }
    Ok(())
}

#[test]
fn loops_that_the_optimiser_would_remove() -> Result<()> {
    let project = Project::of(&[])?;
    project.write(
        "gone.c",
        "void clear(int n, char *a) { for (int i = 0; i < n; i++) a[i] = 0; }
         void four(float *a) { for (int i = 0; i < 4; i++) a[i] *= 2; }
         int gauss(int n) { int s = 0; for (int i = 0; i < n; i++) s += i; return s; }",
    )?;
    let functions = verdicts(&project.json(&["gone.c", "--", "-O3"])?);
    assert_eq!(functions, ["clear: parallel", "four: parallel", "gauss: reduction"]);
    Ok(())
}

#[test]
fn a_reloaded_bound_is_no_dependence() -> Result<()> {
    let project = Project::of(&[])?;
    project.write(
        "bound.c",
        "void warn(void);
         void check(const int *n, const float *a) {
           for (int i = 0; i < *n; i++) if (a[i * *n] < 0) warn();
         }",
    )?;
    assert_eq!(verdicts(&project.json(&["bound.c"])?), ["check: unknown"]);
    Ok(())
}

#[test]
fn a_profile_ranks_the_loops() -> Result<()> {
    let project = Project::of(&[DEMO])?;
    project
        .write("samples.txt", "echo:90000:10\n 1: 30000\n 2: 30000\nadd:20:1\n 1: 5\n 2: 5\n")?;
    let first = |flags: &[&str]| -> Result<Value> {
        let report = project.json(&[&["loops.c", "--"], flags].concat())?;
        Ok(items(&report["loops"]).iter().find(|own| own["rank"] == 1).unwrap()["function"].clone())
    };
    assert_eq!(first(&[])?, "add");
    assert_eq!(first(&["-fprofile-sample-use=samples.txt"])?, "echo");
    Ok(())
}

#[test]
fn ir() -> Result<()> {
    let project = Project::of(&[DEMO])?;
    project.write("build/empty", "")?;
    let compiled = |name: &str, flags: &[&str]| {
        let mut clang = project.llvm.tool("clang");
        clang.current_dir(project.path("build")).args(flags).args(["-emit-llvm", "-o", name]);
        run(clang.arg(project.path("loops.c")))?;
        project.json(&[&format!("build/{name}")])
    };
    for (name, flags) in [("O0.ll", ["-S", "-g", "-O0"]), ("O1.o", ["-c", "-g", "-O1"])] {
        let report = compiled(name, &flags)?;
        assert_eq!(verdicts(&report), DEMO_VERDICTS);
        assert_eq!(report["loops"][0]["file"], "loops.c");
        assert_eq!(report["loops"][0]["location"]["span"], json!({ "start": 2, "end": 5 }));
    }
    let bare = compiled("bare.bc", &["-c", "-O1"])?;
    assert_eq!(items(&bare["loops"]).len(), 6);
    assert_eq!(instance(&bare, "echo")?["verdict"], "carried");
    assert!(project.text(&["build/bare.bc"])?.contains("--> build/bare.bc, block %"));

    fs::remove_file(project.path("loops.c"))?;
    let text = project.text(&["build/O1.o"])?;
    assert!(text.contains("loops.c:22:3") && text.contains("distance 3"), "{text}");
    Ok(())
}

fn with_a_shared_header() -> Result<Project> {
    let project = Project::of(&[])?;
    project.write(
        "src/shared.h",
        "#pragma once
         static inline void step(int n, int *a) { for (int i = 0; i < n; i++) a[i + GAP] = a[i] * 3; }",
    )?;
    for name in ["one", "two"] {
        let text = format!(
            "#include <shared.h>\nvoid {name}(int n, int *a) {{ int unused; step(n, a); }}"
        );
        project.write(&format!("src/{name}.c"), text)?;
    }
    Ok(project)
}

fn write_database(project: &Project, mut entries: Value) -> Result<()> {
    for entry in entries.as_array_mut().unwrap() {
        entry["directory"] = json!(project.path("build"));
    }
    project.write("build/compile_commands.json", format!("\u{feff}{entries}"))
}

#[test]
fn a_database_in_the_wild() -> Result<()> {
    let project = with_a_shared_header()?;
    project.write("build/flags.rsp", "-I../src\r\n\"-DGAP=(1 + 1)\"\r\n")?;
    project.write("src/shared.h.gch", "from another compiler")?;
    project.write("src/broken.c", "int broken( {")?;
    let gcc = "ccache gcc @flags.rsp -O0 -Wall -Werror -fconserve-stack -fno-tree-sra --param max-unroll-times=2 \
               -include ../src/shared.h -MD -MT one.o -MF one.d -Wp,-MMD,two.d -save-temps --coverage \
               -gsplit-dwarf -fstack-usage -ffile-prefix-map=..=/gone -flto=auto -o one.o -c ../src/one.c";
    let clang = project.llvm.bin.join("clang");
    let two = project.path("src/two.c");
    write_database(
        &project,
        json!([
            { "file": "../src/one.c", "command": gcc },
            { "file": "../src/one.c", "command": gcc },
            { "file": "../src/broken.c", "command": "cc -c ../src/broken.c" },
            { "file": "../src/start.S", "command": "cc -c ../src/start.S" },
            { "file": "../src/pch.c", "command": "cc -x c-header -o pch.gch -c ../src/pch.c" },
            { "file": two, "arguments": [
                clang, "-I", project.path("src"), "-DGAP=0", "-ftime-trace", "-MJ", "two.json",
                "-Xclang", "-include-pch", "-Xclang", "absent.pch", "-fsave-optimization-record",
                "-fdebug-compilation-dir", "/gone", "-otwo.o", "-c", "--", two,
            ] },
        ]),
    )?;
    let files = || {
        Ok::<_, anyhow::Error>(
            fs::read_dir(project.path("build"))?.chain(fs::read_dir(project.path("src"))?).count(),
        )
    };
    let before = files()?;
    let output = project.run(&["build", "--format=json"])?;
    let messages = String::from_utf8_lossy(&output.stderr);
    assert_eq!(files()?, before);
    assert_eq!(output.status.code(), Some(1), "{messages}");
    assert!(messages.contains("broken.c:1:13: error"), "{messages}");

    let report = validated(&output.stdout)?;
    assert_eq!(items(&report["failures"]).len(), 1, "{messages}");
    assert_eq!(report["failures"][0]["file"], "src/broken.c");
    assert_eq!(verdicts(&report), ["step: carried"]);
    assert_eq!(report["loops"][0]["file"], "src/shared.h");
    let instances = items(&report["loops"][0]["instances"]).iter();
    assert_eq!(
        Vec::from_iter(instances.map(|own| (string(&own["verdict"]), string(&own["units"][0])))),
        [("carried", "src/one.c"), ("parallel", "src/two.c")]
    );
    assert!(report["notes"].to_string().contains("-fconserve-stack"));
    Ok(())
}

#[test]
fn only_the_commands_that_enable_the_pass() -> Result<()> {
    let project = with_a_shared_header()?;
    project.write("src/loops.c", fs::read(myanalysis_tests::toolchain::root().join(DEMO))?)?;
    let enabled = "clang -fplugin=/moved/myAnalysis.so -fpass-plugin=/moved/myAnalysis.so \
                   -fpass-plugin=other.so -mllvm -other-option -mllvm -myanalysis-then=other \
                   -mllvm '-myanalysis-filter=echo|count' -mllvm -myanalysis-budget=1 \
                   -mllvm -myanalysis-at=last -Xclang -fdepfile-entry=/moved/myAnalysis.so \
                   -flto=thin -Rpass-analysis=myAnalysis -c ../src/loops.c";
    write_database(
        &project,
        json!([
            { "file": "../src/one.c", "command": "clang -I../src -DGAP=1 -c ../src/one.c" },
            { "file": "../src/loops.c", "command": enabled },
        ]),
    )?;
    assert_eq!(instance(&project.json(&["build"])?, "echo")?["reason"], "Budget");
    assert_eq!(verdicts(&project.json(&["build", "--budget=100000"])?), DEMO_VERDICTS[4..]);
    Ok(())
}

#[test]
fn bad_input_names_its_cause() -> Result<()> {
    let project = Project::of(&[DEMO])?;
    project.write("empty.json", "[]")?;
    project.write("cut.json", "[{\"file\": ")?;
    project
        .write("quote.json", r#"[{"directory": ".", "file": "loops.c", "command": "cc 'a"}]"#)?;
    project
        .write("moved.json", r#"[{"directory": "gone", "file": "a.c", "command": "cc a.c"}]"#)?;
    project.write("ring.rsp", "@ring.rsp")?;
    project.write("bad.ll", "define nonsense")?;
    project.write("notes.txt", "")?;
    let cases: &[(&[&str], &str)] = &[
        (&["absent.c"], "cannot read 'absent.c'"),
        (&["."], "has no compile_commands.json"),
        (&["empty.json"], "no command for a C or C++ file"),
        (&["cut.json"], "'cut.json' is not a compile database"),
        (&["quote.json"], "a quote that is not closed"),
        (&["moved.json"], "gone' does not exist"),
        (&["bad.ll"], "bad.ll:1:8: error"),
        (&["bad.ll", "--", "-O2"], "takes no compiler flags"),
        (&["notes.txt"], "is not C, C++, LLVM IR"),
        (&["loops.c", "--", "-fno-such-flag"], "unknown argument: '-fno-such-flag'"),
        (&["loops.c", "--", "@ring.rsp"], "includes itself"),
        (&["loops.c", "--clang=gcc"], "'gcc' is not clang"),
        (&["loops.c", "-o", "gone/report.txt"], "there is no such folder"),
        (&["loops.c", "-o", "./loops.c"], "would overwrite the input"),
    ];
    for (arguments, cause) in cases {
        let output = project.run(arguments)?;
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(messages.contains(cause), "{arguments:?}: {messages}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0), "{arguments:?}");
    }
    Ok(())
}
