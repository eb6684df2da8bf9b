//! Forks that have changed the files that we patch, with and without the patches' old blobs.

use serde_json::json;

use crate::fixture::*;

/// The same drift in a clone, in an unrelated repository and in a tarball.
fn drifted(fixture: &Fixture, drift: impl Fn(&Folder)) -> [Folder; 3] {
    let (fork, tarball) = (fixture.fork("fork"), fixture.tarball("tarball"));
    drift(&fork);
    fork.commit("Drift");
    drift(&tarball);
    [fork, fixture.stranger("stranger", drift), tarball]
}

#[test]
fn moved_lines_and_changed_context_merge_as_git_merges_them() {
    let fixture = Fixture::new();
    let drift = |tree: &Folder| {
        tree.replace(REGISTRY, "PASS(p1)\n", &"PASS(vendor)\n".repeat(30));
        tree.replace(REGISTRY, "PASS(p8)\n", "PASS(changed)\nPASS(added)\n");
        tree.replace_last(BACKEND, "step8", "vendorStep");
        tree.replace(LINKER, "  step1();\n", "");
    };
    let judge = fixture.fork("merger");
    drift(&judge);
    judge.commit("Drift");
    judge.git(&["pull", "-q", "--no-rebase", "origin", "series"]);
    let mut expected = judge.files();
    expected.extend(fixture.kit.sub("tree").files());
    for tree in drifted(&fixture, drift) {
        let before = tree.exact_state();
        tree.run(&["apply"]);
        assert_eq!(tree.files(), expected);
        tree.run(&["revert"]);
        assert_eq!(tree.exact_state(), before);
    }
}

#[test]
fn the_old_blob_merges_what_context_alone_cannot() {
    let fixture = Fixture::new();
    let [fork, stranger, _] = drifted(&fixture, |tree| {
        for pass in ["p8", "p9", "p12", "p13"] {
            tree.replace(REGISTRY, &format!("({pass})"), "(vendor)");
        }
    });
    fork.run(&["apply"]);
    assert!(fork.read(REGISTRY).contains("PASS(p10)\nPASS(myAnalysis)\nPASS(printer)\nPASS(p11)"));
    stranger.refuses(1, &["apply"], FIRST_PATCH);
}

#[test]
fn a_conflict_names_patch_file_and_lines_and_the_twin_is_not_patched() {
    let fixture = Fixture::new();
    for tree in drifted(&fixture, |tree| tree.replace_last(BACKEND, "step5", "vendorStep")) {
        let before = tree.stamps();
        for command in ["check", "apply"] {
            let error = tree.refuses(1, &[command], &format!("{BACKEND}:19:"));
            let conflict = &error["conflicts"][0];
            assert_eq!([&conflict["patch"], &conflict["file"]], [CLANG_PATCH, BACKEND]);
            assert_eq!(conflict["lines"], json!([[19, 19]]));
        }
        assert_eq!(tree.stamps(), before);
    }
}

#[test]
fn two_equal_places_are_a_conflict() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    tree.write(LINKER, &format!("// Both are new.\n{}", tree.read(LINKER).repeat(2)));
    tree.refuses(1, &["apply"], LINKER);
}

#[test]
fn a_file_that_is_gone_or_in_the_way_is_a_conflict() {
    let fixture = Fixture::new();
    let tree = fixture.tarball("tree");
    tree.write(PASS, "The vendor's own\n");
    tree.refuses(1, &["apply"], "exists already");
    std::fs::remove_file(tree.join(PASS)).unwrap();
    std::fs::remove_file(tree.join(BACKEND)).unwrap();
    tree.refuses(1, &["apply"], "not in the tree");
}

#[test]
fn crlf_files_keep_their_line_ends() {
    let fixture = Fixture::new();
    let to_crlf = |tree: &Folder| {
        tree.replace(REGISTRY, "p30", "vendor");
        for path in [REGISTRY, BACKEND] {
            tree.write(path, &tree.read(path).replace('\n', "\r\n"));
        }
    };
    let expected = fixture.expected();
    for tree in drifted(&fixture, to_crlf) {
        let before = tree.exact_state();
        tree.run(&["apply"]);
        assert_eq!(tree.read(BACKEND), expected[BACKEND].replace('\n', "\r\n"));
        let registry = expected[REGISTRY].replace("p30", "vendor");
        assert_eq!(tree.read(REGISTRY), registry.replace('\n', "\r\n"));
        tree.run(&["revert", "--keep-history"]);
        assert_eq!(tree.exact_state(), before);
    }
}

#[test]
fn a_series_may_rename_delete_and_make_executable() {
    let fixture = Fixture::new();
    let (author, tree) = (fixture.fork("author"), fixture.fork("tree"));
    author.git(&["mv", REGISTRY, "llvm/Moved.def"]);
    author.replace("llvm/Moved.def", "p20", "moved");
    author.git(&["rm", "-q", README]);
    author.write("llvm/empty", "");
    assert!(author.command("chmod").args(["+x", BACKEND]).status().unwrap().success());
    author.commit("Reorganise");
    let series = fixture.folder("series").join("");
    author.git(&["format-patch", "-1", "-o", &series]);
    tree.run(&["apply", "--series", &series]);
    let differing = tree.git(&["ls-tree", "-r", "HEAD"]);
    let differing = differing.lines().filter(|line| !line.contains("MyAnalysis"));
    assert!(differing.eq(author.git(&["ls-tree", "-r", "HEAD"]).lines()));
    tree.assert_clean();
}

#[test]
fn a_line_that_was_rewritten_is_not_taken_as_already_deleted() {
    let fixture = Fixture::new();
    let (author, tree) = (fixture.fork("author"), fixture.tarball("tree"));
    let text = "a();\nb();\n\ndoomed();\n\nc();\nd();\ne();\n";
    author.write(README, text);
    author.commit("Before");
    author.replace(README, "doomed();\n\n", "");
    author.commit("Delete it");
    let series = fixture.folder("series").join("");
    author.git(&["format-patch", "-1", "-o", &series]);
    tree.write(README, &text.replace("doomed()", "doomed(vendor)"));
    tree.refuses(1, &["apply", "--series", &series], README);
}
