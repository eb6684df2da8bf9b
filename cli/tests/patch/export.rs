//! `export`.

use serde_json::json;

use crate::fixture::*;

#[test]
fn the_canonical_form_is_taken_by_git_am_and_reproduced_byte_for_byte() {
    let fixture = Fixture::new();
    let (expected, series) = (fixture.expected(), fixture.kit.sub("19"));
    let first = fixture.fork("first");
    first.run(&["apply"]);
    let report = first.run(&["export", "--to", &series.join("")]);
    assert_eq!(report["patches"], json!([FIRST_PATCH, CLANG_PATCH, LAST_PATCH]));
    assert!(series.files().values().all(|text| !text.contains("MyAnalysis-")));
    assert_eq!(fixture.expected(), expected);
    assert_eq!(first.state(), "up_to_date");

    let judge = fixture.fork("am");
    judge.am(&series);
    let log = |tree: &Folder, branch| tree.git(&["log", "-3", "--format=%an %ae %ai %B", branch]);
    assert_eq!(log(&judge, "main"), log(&fixture.upstream, "series"));

    let to_crlf = |tree: &Folder| tree.write(BACKEND, &tree.read(BACKEND).replace('\n', "\r\n"));
    for tree in
        [fixture.fork("second"), fixture.tarball("tarball"), fixture.stranger("crlf", to_crlf)]
    {
        // The form must not depend on the user's settings.
        fixture.kit.write(".gitconfig", "[diff]\nnoprefix = true\n[core]\nquotepath = false\n");
        tree.run(&["apply"]);
        tree.run(&["export", "--to", "out"]);
        assert_eq!(tree.sub("out").files(), series.files());
        assert_eq!(tree.run(&["export", "--to", "out"])["written"], json!([]));
    }
}

#[test]
fn amended_and_added_commits_join_the_series_and_stale_files_go() {
    let fixture = Fixture::new();
    let (fork, out) = (fixture.fork("fork"), fixture.folder("out"));
    fork.run(&["apply"]);
    fork.replace(LINKER, "step9", "amended");
    fork.git(&["commit", "-qa", "--amend", "--no-edit"]);
    fork.write("vendor.txt", "Private\n");
    fork.commit("Something private");
    fork.replace(README, "Read", "Do read");
    fork.replace(PASS, "step1", "edited");
    fork.commit("Say so: in the README...");
    out.write("0009-Stale.patch", "");
    out.write("notes.txt", "Mine\n");

    let export = |more: &[&str]| fork.run(&[&["export", "--to", &out.join("")], more].concat());
    assert_eq!(export(&[])["removed"], json!(["0009-Stale.patch"]));
    assert_eq!(export(&["--all"])["patches"][3], "0004-Something-private.patch");
    let report = export(&["--include", "HEAD~..HEAD"]);
    assert_eq!(report["written"], json!(["0004-Say-so-in-the-README.patch"]));
    assert!(report["notes"].to_string().contains(PASS));
    assert_eq!(out.read("notes.txt"), "Mine\n");
    fork.refuses(4, &["export", "--to", "x", "--include", "origin/main"], "cannot include");

    let other = fixture.fork("other");
    other.run(&["apply", "--series", &out.join("")]);
    assert_eq!([other.read(LINKER), other.read(README)], [fork.read(LINKER), fork.read(README)]);
    assert!(!other.has("vendor.txt"));
}

#[test]
fn nothing_applied_leaves_the_folder_alone() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.write("out/0001-Precious.patch", "");
    fork.refuses(4, &["export", "--to", "out"], "nothing to export");
}
