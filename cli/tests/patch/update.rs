//! `apply` after the kit has changed.

use crate::fixture::*;

#[test]
fn commits_on_top_are_replaced_and_equal_files_are_left_alone() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    let base = fork.head();
    fork.run(&["apply"]);
    fixture.update_kit();
    let status = fork.run(&["status"]);
    assert_eq!(status["state"], "outdated");
    assert_ne!(status["applied"]["kit"]["digest"], status["available"]["kit"]["digest"]);
    let before = fork.stamps();
    assert_eq!(fork.run(&["apply"])["outcome"], "updated");
    assert_eq!(fork.files(), fixture.expected());
    assert_eq!(fork.subjects_since(&base).len(), 4);
    for path in [BACKEND, LINKER, MARKER] {
        assert_eq!(fork.stamps()[path], before[path]);
    }
    assert!(!fork.has("llvm/test"));
    fork.assert_clean();
}

#[test]
fn buried_commits_stay_and_the_vendors_edits_survive_each_update() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.run(&["apply"]);
    fork.replace(PASS, "step2", "vendorStep");
    fork.replace(REGISTRY, "p30", "vendor");
    let head = fork.commit("Tune it");
    fixture.update_kit();
    fork.run(&["apply"]);
    assert_eq!(fork.git(&["rev-parse", "HEAD~3"]), head);
    fixture.kit.replace(&format!("tree/{PASS}"), "step7", "newestStep7");
    assert_eq!(fork.run(&["apply"])["changes"].as_array().unwrap().len(), 1);
    assert_eq!(fork.state(), "up_to_date");
    fork.assert_clean();

    fork.refuses(1, &["revert"], "to be deleted, but was edited");
    fork.replace(PASS, "vendorStep", "step2");
    fork.replace(REGISTRY, "vendor", "p30");
    assert_eq!(fork.files(), fixture.expected());
    fork.commit("Untune it");
    fork.run(&["revert"]);
    assert_eq!(fork.files(), fixture.upstream.files());
}

#[test]
fn an_amended_commit_is_never_dropped() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.run(&["apply"]);
    fork.replace(LINKER, "step9", "amended");
    fork.git(&["commit", "-qa", "--amend", "--no-edit"]);
    let head = fork.head();
    assert_eq!(fork.run(&["status"])["patches"][3]["state"], "amended");
    assert_eq!(fork.run(&["apply"])["outcome"], "up_to_date");
    fixture.update_kit();
    fork.refuses(4, &["apply"], "was amended");
    let report = fork.run(&["revert"]);
    assert!(report["notes"][0].as_str().unwrap().contains("amended in our own files"));
    assert_eq!(fork.git(&["rev-parse", "HEAD~"]), head);
    fork.run(&["apply"]);
    assert_eq!(fork.files(), fixture.expected());
}

#[test]
fn revert_keeps_other_files_that_were_amended_into_a_patch_or_the_sources() {
    for into_sources in [false, true] {
        let fixture = Fixture::new();
        let fork = fixture.fork("fork");
        fork.run(&["apply"]);
        if into_sources {
            fixture.kit.replace(&format!("tree/{PASS}"), "step7", "newerStep7");
            fork.run(&["apply", "--keep-history"]);
        }
        let mut expected = fixture.upstream.files();
        for path in [README, "llvm/Vendor.txt"] {
            fork.write(path, "The vendor's.\n");
            expected.insert(path.into(), fork.read(path));
        }
        fork.git(&["add", "-A"]);
        fork.git(&["commit", "-q", "--amend", "--no-edit"]);
        let report = fork.run(&["revert"]);
        assert_eq!(fork.files(), expected);
        assert_eq!(report["notes"].as_array().unwrap().len(), 2);
        fork.assert_clean();
    }
}

#[test]
fn revert_follows_a_file_that_a_git_rebase_moved() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.git(&["switch", "-qc", "next"]);
    fork.git(&["mv", LINKER, "lld/ELF/Moved.cpp"]);
    fork.commit("Move the driver");
    let expected = fork.files();
    fork.git(&["switch", "-q", "main"]);
    fork.run(&["apply"]);
    fork.git(&["rebase", "-q", "next"]);
    fork.run(&["revert"]);
    assert_eq!(fork.files(), expected);
}

#[test]
fn a_patch_that_git_reverted_is_seen_and_applied_again() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.run(&["apply"]);
    fork.git(&["revert", "--no-edit", "HEAD~"]);
    assert_eq!(fork.run(&["status"])["patches"][2]["state"], "undone");
    fork.run(&["apply"]);
    assert_eq!(fork.files(), fixture.expected());
    assert_eq!(fork.state(), "up_to_date");
}

#[test]
fn a_patch_that_the_fork_already_has_is_not_applied_twice() {
    let fixture = Fixture::new();
    let drift =
        |tree: &Folder| tree.replace_last(BACKEND, "step5();\n", "step5();\n  myAnalysis();\n");
    let fork = fixture.fork("fork");
    drift(&fork);
    fork.commit("Take one patch early");
    for tree in [fork, fixture.stranger("stranger", drift)] {
        let before = tree.files();
        let report = tree.run(&["apply"]);
        assert!(report["notes"][0].as_str().unwrap().contains(CLANG_PATCH));
        assert_eq!(tree.files(), fixture.expected());
        assert_eq!(tree.state(), "up_to_date");
        tree.run(&["revert", "--keep-history"]);
        assert_eq!(tree.files(), before);
    }
}
