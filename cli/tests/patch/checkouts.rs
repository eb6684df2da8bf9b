//! The shapes that a git checkout can have.

use std::fs;

use crate::fixture::*;

fn applies_and_reverts(fixture: &Fixture, tree: &Folder) {
    let before = (tree.head(), tree.exact_state());
    tree.run(&["apply"]);
    assert_eq!(tree.files(), fixture.expected());
    assert_eq!(tree.subjects_since(&before.0).len(), 4);
    assert_eq!(tree.state(), "up_to_date");
    tree.assert_clean();
    tree.run(&["revert"]);
    assert_eq!((tree.head(), tree.exact_state()), before);
    tree.assert_clean();
}

fn shallow_clone(fixture: &Fixture, source: &Folder, depth: &str) -> Folder {
    let clone = fixture.folder(&format!("shallow{depth}"));
    source.git(&["clone", "-q", "--no-local", "--depth", depth, ".", &clone.join("")]);
    clone.configure();
    clone
}

#[test]
fn a_linked_worktree() {
    let fixture = Fixture::new();
    let (fork, linked) = (fixture.fork("fork"), fixture.folder("linked"));
    fork.git(&["worktree", "add", "-qb", "linked", &linked.join("")]);
    applies_and_reverts(&fixture, &linked);
    linked.run(&["apply"]);
    assert_eq!(fork.state(), "not_applied");
    fork.assert_clean();
}

#[test]
fn a_detached_head_with_a_compressed_index() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.git(&["config", "feature.manyFiles", "true"]);
    fork.git(&["update-index", "--index-version", "4"]);
    fork.git(&["checkout", "-q", "--detach"]);
    applies_and_reverts(&fixture, &fork);
    assert_eq!(fork.git(&["branch", "--show-current"]), "");
}

#[test]
fn a_shallow_clone() {
    let fixture = Fixture::new();
    fixture.upstream.commit("Second");
    applies_and_reverts(&fixture, &shallow_clone(&fixture, &fixture.upstream, "1"));
}

#[test]
fn a_shallow_clone_that_cuts_off_our_commits() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.run(&["apply"]);
    for depth in ["1", "4"] {
        let clone = shallow_clone(&fixture, &fork, depth);
        assert_eq!(clone.run(&["apply"])["outcome"], "up_to_date");
        clone.run(&["revert"]);
        assert_eq!(clone.files(), fixture.upstream.files());
    }
    fixture.update_kit();
    let clone = shallow_clone(&fixture, &fork, "2");
    assert_eq!(clone.state(), "unknown");
    clone.refuses(4, &["apply"], "--unshallow");
}

#[test]
fn a_tracked_folder_of_a_larger_repository() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("product/third party/llvm-project");
    fixture.folder("product").init();
    applies_and_reverts(&fixture, &tree);
}

#[test]
fn autocrlf() {
    let fixture = Fixture::new();
    let tree = fixture.folder("tree");
    fixture.upstream.git(&["clone", "-qc", "core.autocrlf=true", ".", &tree.join("")]);
    tree.configure();
    tree.run(&["apply"]);
    for (path, text) in fixture.expected() {
        assert_eq!(tree.read(&path), text.replace('\n', "\r\n"));
        assert_eq!(tree.git(&["show", &format!("HEAD:{path}")]), text.trim_end());
    }
    tree.assert_clean();
    tree.run(&["revert"]);
    tree.assert_clean();
}

#[test]
fn a_sparse_checkout_commits_what_it_hides() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.git(&["sparse-checkout", "set", "llvm"]);
    fork.run(&["apply"]);
    assert!(!fork.has("clang"));
    assert_eq!(fork.run(&["status"])["edited"], serde_json::json!([]));
    fork.assert_clean();
    fork.git(&["sparse-checkout", "disable"]);
    assert_eq!(fork.files(), fixture.expected());
}

#[test]
fn a_sparse_or_split_index_gets_advice() {
    let fixture = Fixture::new();
    let (sparse, split) = (fixture.fork("sparse"), fixture.fork("split"));
    sparse.git(&["sparse-checkout", "set", "--sparse-index", "llvm"]);
    sparse.refuses(4, &["apply"], "--no-sparse-index");
    split.git(&["update-index", "--split-index"]);
    split.refuses(4, &["apply"], "--no-split-index");
}

#[test]
fn a_tree_without_lld_gets_the_rest() {
    let fixture = Fixture::new();
    let tree = fixture.stranger("tree", |tree| fs::remove_dir_all(tree.join("lld")).unwrap());
    assert!(tree.run(&["apply"])["notes"][0].as_str().unwrap().contains("no lld/"));
    assert_eq!(tree.state(), "up_to_date");
    let exported = tree.run(&["export", "--to", &fixture.folder("series").join("")]);
    assert!(exported["notes"][0].as_str().unwrap().contains("no lld/"));
    tree.write(LINKER, &fixture.upstream.read(LINKER));
    tree.commit("Add lld");
    assert_eq!(tree.run(&["apply"])["outcome"], "updated");
    assert_eq!(tree.files(), fixture.expected());
}
