//! Runs that are killed at each step in turn, and then repeated.

use std::os::unix::process::ExitStatusExt;

use crate::fixture::*;
use crate::rebase::{resolve, stopped};

/// Gives `check` a copy of `start` for each step at which the command can be killed.
fn after_each_kill(fixture: &Fixture, start: &Folder, command: &[&str], check: impl Fn(&Folder)) {
    // The loader splits its list at spaces, which the fixture's own folder has.
    let library_folder = tempfile::tempdir().unwrap();
    let library = library_folder.path().join("kill.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/patch/kill_at_step.c");
    let mut compile = start.command("cc");
    assert!(
        compile.args(["-shared", "-fPIC", source, "-o"]).arg(&library).status().unwrap().success()
    );
    for step in 1.. {
        let copy = fixture.folder("copy");
        assert!(start.command("cp").args(["-a", ".", &copy.join("")]).status().unwrap().success());
        let mut run = copy.tool(command);
        run.env("LD_PRELOAD", &library).env("KILL_AT_STEP", step.to_string());
        let was_killed = run.output().unwrap().status.signal().is_some();
        println!("step {step}");
        if was_killed {
            check(&copy);
        }
        std::fs::remove_dir_all(&copy.path).unwrap();
        if !was_killed {
            assert!(step > 10, "the run had too few steps to have been watched");
            return;
        }
    }
}

#[test]
fn apply_in_a_checkout() {
    let fixture = Fixture::new();
    let (fork, expected) = (fixture.fork("fork"), fixture.expected());
    after_each_kill(&fixture, &fork, &["apply"], |tree| {
        tree.run(&["apply"]);
        assert_eq!(tree.files(), expected);
        assert_eq!(tree.subjects_since("origin/main").len(), 4);
        assert!(!tree.has(".git/index.lock"));
        assert_eq!(tree.git(&["status", "--porcelain"]), "");
    });
}

#[test]
fn apply_in_a_tarball_followed_by_revert() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    let original = tree.exact_state();
    after_each_kill(&fixture, &tree, &["apply"], |tree| {
        tree.run(&["revert"]);
        assert_eq!(tree.exact_state(), original);
    });
}

#[test]
fn an_update_of_a_tarball() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    tree.run(&["apply"]);
    fixture.update_kit();
    let expected = fixture.expected();
    after_each_kill(&fixture, &tree, &["apply"], |tree| {
        let state = tree.state();
        assert!(state != "up_to_date" || tree.files() == expected);
        tree.run(&["apply"]);
        assert_eq!(tree.files(), expected);
    });
}

#[test]
fn revert_with_an_edit_before_it_is_repeated() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.run(&["apply"]);
    after_each_kill(&fixture, &fork, &["revert"], |tree| {
        let backend = tree.read(BACKEND);
        tree.write(BACKEND, "Edited after the kill\n");
        tree.tool(&["revert"]).output().unwrap();
        assert_eq!(tree.read(BACKEND), "Edited after the kill\n");
        tree.write(BACKEND, &backend);
        tree.run(&["revert"]);
        assert_eq!(tree.exact_state(), fixture.upstream.exact_state());
        assert_eq!(tree.git(&["status", "--porcelain"]), "");
    });
}

#[test]
fn a_rebase_that_continues() {
    let fixture = Fixture::new();
    let tree = stopped(&fixture, "tree");
    resolve(&tree);
    after_each_kill(&fixture, &tree, &["rebase", "--continue"], |tree| {
        tree.tool(&["rebase", "--continue"]).output().unwrap();
        assert_eq!(tree.state(), "up_to_date");
        assert!(tree.read(BACKEND).contains("renamedStep();\n  myAnalysis();"));
        assert_eq!(tree.git(&["status", "--porcelain"]), "");
    });
}
