//! Trees with no git.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::fixture::*;

#[test]
fn apply_update_and_an_exact_revert() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    fs::set_permissions(tree.join(REGISTRY), fs::Permissions::from_mode(0o440)).unwrap();
    let original = tree.exact_state();
    tree.run(&["check"]);
    assert_eq!(tree.exact_state(), original);
    tree.run(&["apply"]);
    assert_eq!(tree.files(), fixture.expected());
    assert!(!tree.has(".git"));

    let stamps = tree.stamps();
    assert_eq!(tree.run(&["apply"])["outcome"], "up_to_date");
    assert_eq!(tree.stamps(), stamps);

    fixture.update_kit();
    assert_eq!(tree.state(), "outdated");
    tree.run(&["apply"]);
    assert_eq!(tree.files(), fixture.expected());
    assert_eq!(tree.stamps()[LINKER], stamps[LINKER]);
    assert_eq!(tree.state(), "up_to_date");

    let moved = fixture.folder("moved");
    fs::rename(&tree.path, &moved.path).unwrap();
    fs::remove_dir_all(&fixture.kit.path).unwrap();
    moved.run(&["revert"]);
    assert_eq!(moved.exact_state(), original);
}

#[test]
fn the_repository_around_a_tarball_is_left_alone() {
    let fixture = Fixture::new();
    let outer = fixture.folder("outer");
    outer.write(".gitignore", "/build/\n");
    outer.init();
    let before = outer.sub(".git").stamps();
    for name in ["outer/build/llvm-project", "outer/untracked"] {
        let tree = fixture.tarball(name);
        assert_eq!(tree.run(&["apply"])["llvm"]["git"], false);
        assert_eq!(tree.files(), fixture.expected());
    }
    assert_eq!(outer.sub(".git").stamps(), before);
}

#[test]
fn later_edits_are_kept_or_stop_the_run() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    tree.run(&["apply"]);
    tree.replace(REGISTRY, "p30", "edited");
    tree.replace(PASS, "step9", "edited");
    assert_eq!(tree.run(&["status"])["edited"], json!([REGISTRY, PASS]));
    fixture.update_kit();
    tree.refuses(1, &["apply"], &format!("{PASS}:10"));
    tree.refuses(1, &["revert"], PASS);
    tree.replace(PASS, "edited", "step9");
    tree.run(&["apply"]);
    tree.run(&["revert"]);
    assert_eq!(tree.read(REGISTRY), fixture.upstream.read(REGISTRY).replace("p30", "edited"));
}

#[test]
fn the_version_of_an_older_llvm_is_in_its_build_file() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    fs::remove_file(tree.join(VERSION)).unwrap();
    tree.write(
        "llvm/CMakeLists.txt",
        "# set(LLVM_VERSION_MAJOR 3)\n  set(LLVM_VERSION_MAJOR 14)\r\n",
    );
    fs::rename(fixture.kit.join("19"), fixture.kit.join("14")).unwrap();
    assert_eq!(tree.sub("llvm").run(&["apply"])["series"], "14");
}

#[test]
fn a_damaged_record_is_reported() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    tree.run(&["apply"]);
    fs::remove_dir_all(tree.join(".myanalysis-patch/blobs")).unwrap();
    tree.refuses(4, &["revert"], "missing or damaged");
    tree.write(".myanalysis-patch/record.json", "{");
    tree.refuses(4, &["apply"], "record.json is damaged");
}
