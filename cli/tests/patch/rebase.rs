//! `rebase` onto an LLVM that has no series.

use serde_json::json;

use crate::fixture::*;

/// LLVM 21, in which the clang patch conflicts.
fn next_release(tree: &Folder) {
    tree.replace(VERSION, "19", "21");
    tree.replace(REGISTRY, "PASS(p1)\n", "");
    tree.replace_last(BACKEND, "step5", "renamedStep");
}

pub fn stopped(fixture: &Fixture, name: &str) -> Folder {
    let tree = fixture.stranger(name, next_release);
    assert_eq!(tree.exits(1, &["rebase"])["conflicts"][0]["patch"], CLANG_PATCH);
    tree
}

pub fn resolve(tree: &Folder) {
    tree.git(&["checkout", "--ours", BACKEND]);
    tree.replace(BACKEND, "renamedStep();\n", "renamedStep();\n  myAnalysis();\n");
    tree.git(&["add", BACKEND]);
}

#[test]
fn leaves_ordinary_conflicts_and_gives_a_series_for_the_new_major() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    next_release(&fork);
    fork.commit("LLVM 21");
    fork.exits(1, &["rebase", "--from", "19"]);
    for tree in [fork, stopped(&fixture, "stranger")] {
        assert_eq!(tree.git(&["status", "--porcelain"]), format!("UU {BACKEND}"));
        let markers =
            "<<<<<<< HEAD\n  renamedStep();\n=======\n  step5();\n  myAnalysis();\n>>>>>>>";
        assert!(tree.read(BACKEND).contains(markers));
        // Git must arrive at the same conflict from the three stages.
        tree.git(&["checkout", "--merge", BACKEND]);
        assert!(tree.read(BACKEND).contains(&markers.replace("HEAD", "ours")));
        assert_eq!(tree.state(), "rebasing");
        tree.refuses(4, &["apply"], "in progress");
        tree.refuses(4, &["rebase", "--continue"], "still have conflicts");

        resolve(&tree);
        assert_eq!(tree.run(&["rebase", "--continue"])["outcome"], "applied");
        tree.assert_clean();
        assert_eq!(tree.git(&["log", "-1", "--format=%an", "HEAD~"]), "Zoë Example");
        assert_eq!(tree.state(), "up_to_date");
        tree.run(&["export", "--to", &fixture.kit.join("21")]);
        assert_eq!(tree.state(), "up_to_date");

        let fresh = fixture.stranger("fresh", next_release);
        assert_eq!(fresh.run(&["apply"])["series"], "21");
        assert_eq!(fresh.files(), tree.files());
        for folder in [fresh.join(""), fixture.kit.join("21")] {
            std::fs::remove_dir_all(folder).unwrap();
        }
    }
}

#[test]
fn a_resolution_survives_an_update() {
    let fixture = Fixture::new();
    let tree = stopped(&fixture, "tree");
    resolve(&tree);
    tree.run(&["rebase", "--continue"]);
    let backend = tree.read(BACKEND);
    fixture.update_kit();
    assert_eq!(tree.run(&["apply"])["outcome"], "updated");
    assert_eq!(tree.read(BACKEND), backend);
}

#[test]
fn skip_leaves_the_patch_out() {
    let fixture = Fixture::new();
    let tree = stopped(&fixture, "tree");
    tree.run(&["rebase", "--skip"]);
    tree.assert_clean();
    assert!(!tree.read(BACKEND).contains("myAnalysis"));
    assert_eq!(
        tree.run(&["status"])["patches"][3],
        json!({"name": CLANG_PATCH, "state": "missing", "commit": null})
    );
    assert_eq!(tree.run(&["export", "--to", "out"])["patches"].as_array().unwrap().len(), 2);
}

#[test]
fn abort_goes_back_from_a_second_conflict() {
    let fixture = Fixture::new();
    let tree = fixture.stranger("tree", |tree| {
        next_release(tree);
        std::fs::rename(tree.join("lld/ELF"), tree.join("lld/Moved")).unwrap();
    });
    tree.write(README, "Unstaged\n");
    let before = (tree.head(), tree.exact_state());
    tree.exits(1, &["rebase"]);
    resolve(&tree);
    assert_eq!(tree.exits(1, &["rebase", "--continue"])["conflicts"][0]["file"], LINKER);
    assert!(tree.git(&["status", "--porcelain"]).contains("DU \"lld/"));
    tree.run(&["rebase", "--abort"]);
    assert_eq!((tree.head(), tree.exact_state()), before);
    assert_eq!(tree.git(&["status", "--porcelain"]), format!(" M {README}"));
    tree.refuses(4, &["rebase", "--abort"], "no rebase");
}

#[test]
fn slips_while_resolving_lose_nothing() {
    let fixture = Fixture::new();
    let tree = fixture.stranger("tree", next_release);
    tree.write("staged.txt", "Unrelated\n");
    tree.git(&["add", "staged.txt"]);
    tree.refuses(3, &["rebase"], "staged.txt");
    tree.commit("Unrelated");
    tree.exits(1, &["rebase"]);
    tree.git(&["add", BACKEND]);
    tree.refuses(4, &["rebase", "--continue"], "still have conflicts");
    tree.git(&["checkout", "HEAD", BACKEND]);
    tree.refuses(4, &["rebase", "--continue"], "nothing is staged");
    resolve(&tree);
    tree.commit("Resolved");
    tree.refuses(4, &["rebase", "--continue"], "git reset --soft");
    tree.git(&["reset", "--soft", "HEAD~"]);
    tree.run(&["rebase", "--continue"]);
    assert_eq!(tree.state(), "up_to_date");
}

#[test]
fn edits_that_claim_the_same_lines_are_one_conflict() {
    let fixture = Fixture::new();
    fixture.upstream.git(&["checkout", "-qb", "two-edits"]);
    fixture.upstream.replace(LINKER, "step4", "first");
    fixture.upstream.replace(LINKER, "step6", "second");
    fixture.upstream.commit("Change two steps");
    let series = fixture.folder("series").join("");
    fixture.upstream.git(&["format-patch", "--full-index", "main", "-o", &series]);
    fixture.upstream.git(&["checkout", "-q", "main"]);
    let tree = fixture.stranger("stranger", |tree| {
        tree.replace(LINKER, "  step4();\n  step5();\n  step6();\n", "  rewritten();\n");
    });
    tree.exits(1, &["rebase", "--series", &series]);
    let markers = "  step3();\n<<<<<<< HEAD\n  rewritten();\n=======\n  \
                   first();\n  step5();\n  second();\n>>>>>>> myAnalysis\n  step7();\n";
    assert!(tree.read(LINKER).contains(markers), "{}", tree.read(LINKER));
}
