//! `apply`, `check`, `status` and `revert` on an ordinary checkout.

use std::fs;

use serde_json::json;

use crate::fixture::*;

#[test]
fn gives_the_tree_and_the_commits_of_git_am() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    let base = fork.commit("The vendor's own");
    assert_eq!(fork.state(), "not_applied");
    assert_eq!(fork.run(&["apply"])["outcome"], "applied");
    // Unlike 'git status', this trusts the index's sizes and times.
    fork.git(&["diff-index", "--quiet", "HEAD"]);
    fork.assert_clean();
    assert_eq!(fork.files(), fixture.expected());
    assert_eq!(fork.subjects_since(&base)[0], "[MyAnalysis] Add the sources of myAnalysis");
    let log = |tree: &Folder, branch| tree.git(&["log", "-3", "--format=%an %ae %ai %s", branch]);
    assert_eq!(log(&fork, "main"), log(&fixture.upstream, "series"));
    assert_eq!(fork.git(&["log", "-1", "--format=%ce"]), "vendor@example.invalid");
    let signers = fork.git(&["log", "-1", "--format=%(trailers:key=Signed-off-by)", "HEAD~"]);
    assert!(signers.contains("Zoë"));
}

#[test]
fn touches_only_files_that_change_and_a_second_run_none() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    let before = fork.stamps();
    assert_eq!(fork.run(&["check"])["outcome"], "applied");
    assert_eq!(fork.stamps(), before);

    let report = fork.run(&["apply"]);
    let after = fork.stamps();
    let written = after.keys().filter(|&path| before.get(path) != after.get(path));
    let written: Vec<_> = written.filter(|path| !path.starts_with(".git")).collect();
    assert_eq!(report["files"], json!(written));
    assert_eq!(written.len(), 7);

    assert_eq!(fork.run(&["apply"])["outcome"], "up_to_date");
    let status = fork.run(&["status"]);
    assert_eq!(fork.stamps(), after);
    assert_eq!(status["state"], "up_to_date");
    assert_eq!(status["applied"], status["available"]);
    assert_eq!(status["applied"]["kit"]["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(status["llvm"]["version"], "19.1.0");
    assert_eq!(
        status["patches"][3],
        json!({"name": LAST_PATCH, "state": "applied", "commit": fork.head()})
    );
}

#[test]
fn revert_drops_our_commits_when_they_are_on_top() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    let (head, state) = (fork.head(), fork.exact_state());
    fork.run(&["apply"]);
    assert_eq!(fork.run(&["revert"])["dropped_commits"], true);
    assert_eq!((fork.head(), fork.exact_state()), (head, state));
    fork.assert_clean();
    assert_eq!(fork.run(&["revert"])["outcome"], "not_applied");
}

#[test]
fn revert_adds_a_commit_where_history_must_stay() {
    let reasons: [(&[&str], &[&str]); 4] = [
        (&["commit", "--allow-empty", "-m", "Later"], &["revert"]),
        (&["tag", "-am", "Release", "v1"], &["revert"]),
        (&["push", "-q", "origin", "main:shipped"], &["revert"]),
        (&["status"], &["revert", "--keep-history"]),
    ];
    for (git, revert) in reasons {
        let fixture = Fixture::new();
        let fork = fixture.fork("fork");
        fork.git(&["remote", "set-branches", "origin", "*"]);
        let state = fork.exact_state();
        fork.run(&["apply"]);
        fork.git(git);
        let head = fork.head();
        fork.run(revert);
        assert_eq!(fork.subjects_since(&head), ["[MyAnalysis] Remove myAnalysis"]);
        assert_eq!((fork.exact_state(), fork.state()), (state, json!("not_applied")));
        fork.run(&["apply"]);
        assert_eq!(fork.files(), fixture.expected());
        fork.assert_clean();
    }
}

#[test]
fn our_commits_are_found_after_a_rebase_and_beneath_merges() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.run(&["apply"]);
    fixture.upstream.replace(REGISTRY, "PASS(p1)\n", "PASS(p0)\nPASS(p1)\n");
    fixture.upstream.commit("Upstream moves");
    fork.git(&["pull", "-q", "--rebase"]);
    fixture.upstream.replace(REGISTRY, "p30", "q30");
    fixture.upstream.commit("Upstream moves again");
    fork.git(&["pull", "-q", "--no-rebase"]);
    // Our commits are now behind a second parent.
    fork.git(&["checkout", "-qb", "release", "origin/main"]);
    fork.git(&["merge", "-q", "--no-ff", "main"]);
    let status = fork.run(&["status"]);
    assert_eq!(status["state"], "up_to_date");
    assert!(status["patches"].as_array().unwrap().iter().all(|patch| patch["state"] == "applied"));
    assert_eq!(status["notes"], json!([]));
    fork.run(&["revert"]);
    assert_eq!(fork.files(), fixture.upstream.files());
}

#[test]
fn upstreams_history_is_never_read() {
    let fixture = Fixture::new();
    let tree = fixture.stranger("tree", |_| ());
    let root = tree.head();
    tree.commit("Second");
    fs::remove_file(tree.join(&format!(".git/objects/{}/{}", &root[..2], &root[2..]))).unwrap();
    assert_eq!(tree.state(), "not_applied");
    tree.run(&["apply"]);
    assert_eq!(tree.state(), "up_to_date");
    tree.run(&["revert"]);
}

#[test]
fn uncommitted_work_is_never_overwritten() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    let head = fork.head();
    let backend = fork.read(BACKEND);
    fork.replace(REGISTRY, "p39", "unstaged");
    fork.write(PASS, "untracked\n");
    fork.replace(BACKEND, "step1", "staged");
    fork.git(&["add", BACKEND]);
    fork.write(BACKEND, &backend);
    for command in ["check", "apply", "rebase"] {
        let error = fork.refuses(3, &[command], "uncommitted");
        assert_eq!(error["files"], json!([BACKEND, REGISTRY, PASS]));
    }
    assert_eq!(fork.head(), head);

    fork.git(&["stash", "-qu"]);
    fork.run(&["apply"]);
    fork.replace(PASS, "step1", "edited");
    assert_eq!(fork.run(&["status"])["edited"], json!([PASS]));
    fork.refuses(3, &["revert"], PASS);
}

#[test]
fn unrelated_work_stays_staged_or_unstaged() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.write("staged.txt", "staged\n");
    fork.git(&["add", "staged.txt"]);
    // The same size, in the same second: only git's care for racy entries shows this edit.
    fork.write(README, "Edit me.\n");
    let status = || fork.git(&["--no-optional-locks", "status", "--porcelain"]);
    let before = status();
    fork.run(&["apply"]);
    assert_eq!(status(), before);
    fork.run(&["revert"]);
    assert_eq!(status(), before);
}

#[test]
fn the_kit_is_found_beside_the_real_program() {
    let fixture = Fixture::new();
    let (prefix, fork) = (fixture.folder("prefix"), fixture.fork("fork"));
    fs::create_dir_all(prefix.join("bin")).unwrap();
    fs::create_dir_all(prefix.join("share/myAnalysis")).unwrap();
    fs::rename(&fixture.kit.path, prefix.join("share/myAnalysis/llvm-patches")).unwrap();
    // A copy made by this process could still be open in a child of another test.
    let copy = [env!("CARGO_BIN_EXE_myanalysis"), "bin/myanalysis"];
    assert!(prefix.command("cp").args(copy).status().unwrap().success());
    let link = fixture.folder("").join("link");
    std::os::unix::fs::symlink(prefix.join("bin/myanalysis"), &link).unwrap();
    let output = fork.command(&link).args(["patch", "apply", "--llvm", "llvm"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.starts_with("Applied myAnalysis") && text.contains("[clang] Run the"), "{text}");
}
