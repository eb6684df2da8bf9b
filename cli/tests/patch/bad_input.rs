//! What the tool refuses, and odd input that it takes.

use std::fs;

use crate::fixture::*;

#[test]
fn a_folder_that_is_not_llvm_or_has_no_series() {
    let fixture = Fixture::new();
    fixture.kit.refuses(4, &["apply"], "is not an LLVM tree");
    let tree = fixture.tarball("tree");
    tree.replace(VERSION, "19", "21");
    tree.refuses(4, &["apply"], "no series for LLVM 21; the kit has 19");
    tree.refuses(4, &["rebase"], "this needs git");
    assert_eq!(tree.state(), "not_applied");
    tree.write(VERSION, "");
    tree.refuses(4, &["status"], "LLVM_VERSION_MAJOR");
}

#[test]
fn a_missing_identity() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.git(&["config", "--remove-section", "user"]);
    for command in ["check", "apply", "rebase"] {
        fork.refuses(4, &[command], "git config user.name");
    }
    fixture.kit.write(".gitconfig", "[user]\nname = Home\nemail = home@example.invalid\n");
    fork.run(&["check"]);
    let hidden = fork.tool(&["check"]).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert_eq!(hidden.status.code(), Some(4));
    let identity = [("GIT_COMMITTER_NAME", "CI"), ("GIT_COMMITTER_EMAIL", "ci@example.invalid")];
    assert!(fork.tool(&["apply"]).envs(identity).output().unwrap().status.success());
    assert_eq!(fork.git(&["log", "-1", "--format=%cn"]), "CI");
}

#[test]
fn a_repository_that_is_busy_or_empty() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.write(".git/index.lock", "");
    fork.refuses(4, &["apply"], "index.lock exists");
    fs::remove_file(fork.join(".git/index.lock")).unwrap();
    fork.write(".git/MERGE_HEAD", &fork.head());
    fork.refuses(4, &["apply"], "'git merge' is in progress");

    let tree = fixture.tarball("tree");
    tree.git(&["init", "-q"]);
    tree.refuses(4, &["apply"], "Commit the tree first");
    let other_run = fs::File::open(&tree.path).unwrap();
    other_run.lock().unwrap();
    tree.refuses(4, &["apply", "--no-git"], "another 'myanalysis patch'");
    other_run.unlock().unwrap();
    assert_eq!(tree.run(&["apply", "--no-git"])["outcome"], "applied");
}

#[test]
fn a_failure_at_the_last_step_undoes_the_rest() {
    let fixture = Fixture::new();
    let fork = fixture.fork("fork");
    fork.write(".git/refs/heads/main.lock", "");
    fork.refuses(4, &["apply"], "nothing was changed");
    fs::remove_file(fork.join(".git/refs/heads/main.lock")).unwrap();
    fork.assert_clean();
    assert_eq!(fork.state(), "not_applied");
}

#[test]
fn patches_saved_with_crlf_and_a_byte_order_mark_are_the_same_patches() {
    let fixture = Fixture::new();
    let (expected, tree) = (fixture.expected(), fixture.fork("tree"));
    let available = tree.run(&["status"])["available"].take();
    let series = fixture.kit.sub("19");
    for (name, text) in series.files() {
        series.write(&name, &format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    assert_eq!(tree.run(&["apply"])["kit"], available["kit"]);
    assert_eq!(tree.files(), expected);
}

#[test]
fn a_broken_kit() {
    let fixture = Fixture::new();
    let (tree, series) = (fixture.tarball("tree"), fixture.kit.sub("19"));
    let good = series.read(FIRST_PATCH);
    for (text, words) in [
        (String::new(), "it has no diff"),
        (good[..good.find("+PASS").unwrap()].to_owned(), FIRST_PATCH),
        (good.replace("Date:", "Day:"), "no Date header"),
        (good.replace("Sat, 3 Feb", "Someday"), "is not a mail date"),
        (good.replace("/llvm/lib", "/../lib"), "not inside the LLVM tree"),
        (good.repeat(2), "more than one"),
    ] {
        series.write(FIRST_PATCH, &text);
        tree.refuses(4, &["apply"], words);
    }
    tree.refuses(4, &["apply", "--series", "nowhere"], "cannot read the series");
    tree.refuses(4, &["apply", "--series", "llvm"], "has no NNNN-subject.patch");
    fs::remove_dir_all(&fixture.kit.path).unwrap();
    tree.refuses(4, &["apply"], "is not a kit");
}

#[test]
fn bytes_that_are_not_utf8_and_a_missing_line_end_before_the_signature() {
    let fixture = Fixture::new();
    let tree = fixture.fork("tree");
    fs::write(tree.join(README), b"one\n\xe9\n- \ntwo\nend").unwrap();
    tree.commit("Before");
    fs::write(tree.join(README), b"one\n\xe9\xe9\ntwo\nnew end\n").unwrap();
    let subject =
        "A long subject with an é, which git has to encode and to fold over several lines";
    tree.commit(subject);
    let series = fixture.folder("series").join("");
    tree.git(&["format-patch", "-1", "-o", &series]);
    let drifted = fixture.tarball("drifted");
    fs::write(drifted.join(README), b"zero\none\n\xe9\n- \ntwo\nend").unwrap();
    assert_eq!(drifted.run(&["apply", "--series", &series])["changes"][1]["subject"], subject);
    assert_eq!(fs::read(drifted.join(README)).unwrap(), b"zero\none\n\xe9\xe9\ntwo\nnew end\n");
}
