//! A mock llvm-project, a kit made from it by `git format-patch`, and the means to look at both.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

pub const REGISTRY: &str = "llvm/lib/Passes/PassRegistry.def";
pub const BACKEND: &str = "clang/lib/CodeGen/BackendUtil.cpp";
pub const LINKER: &str = "lld/ELF/Driver é.cpp";
pub const README: &str = "llvm/README.txt";
pub const VERSION: &str = "cmake/Modules/LLVMVersion.cmake";
pub const MARKER: &str = "llvm/lib/Transforms/MyAnalysis/CMakeLists.txt";
pub const PASS: &str = "llvm/lib/Transforms/MyAnalysis/Pass.cpp";
pub const LIT_TEST: &str = "llvm/test/Transforms/MyAnalysis/naïve loop.ll";

pub const FIRST_PATCH: &str = "0001-MyAnalysis-Register-the-pass.patch";
pub const CLANG_PATCH: &str = "0002-clang-Run-the-pass-last.patch";
pub const LAST_PATCH: &str = "0003-Register-the-printer-and-tell-lld.patch";

pub struct Fixture {
    temp: TempDir,
    /// Plain LLVM on `main`, and the series on the branch `series`.
    pub upstream: Folder,
    pub kit: Folder,
}

#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    kit: PathBuf,
}

fn function(name: &str) -> String {
    let steps: String = (1..=10).map(|step| format!("  step{step}();\n")).collect();
    format!("void {name}() {{\n{steps}}}\n\n")
}

impl Fixture {
    pub fn new() -> Self {
        let temp = tempfile::Builder::new().prefix("patch tést ").tempdir().unwrap();
        let folder = |name| Folder { path: temp.path().join(name), kit: temp.path().join("kit") };
        let (upstream, kit) = (folder("upstream"), folder("kit"));
        upstream.write("llvm/CMakeLists.txt", "project(LLVM)\n");
        upstream.write(VERSION, "set(LLVM_VERSION_MAJOR 19)\n  set(LLVM_VERSION_MINOR 1)\n");
        upstream.write(README, "Read me.\n");
        upstream.write(REGISTRY, &(1..=40).map(|n| format!("PASS(p{n})\n")).collect::<String>());
        // The twin is there to tempt a search by context.
        upstream.write(BACKEND, &(function("legacyPipeline") + &function("newPipeline")));
        upstream.write(LINKER, &function("link"));
        upstream.init();

        upstream.git(&["checkout", "-qb", "series"]);
        let commit = |message: &str| {
            let author = "--author=Zoë Example <series@example.invalid>";
            upstream.git(&["add", "-A"]);
            upstream.git(&[
                "commit",
                "-q",
                author,
                "--date=2024-02-03T04:05:06-0330",
                "-m",
                message,
            ]);
        };
        upstream.replace(REGISTRY, "PASS(p10)\n", "PASS(p10)\nPASS(myAnalysis)\n");
        commit("[MyAnalysis] Register the pass\n\nSo that opt knows it.\n\nIt is « exact ».");
        upstream.replace_last(BACKEND, "  step5();\n", "  step5();\n  myAnalysis();\n");
        commit("[clang] Run the pass last\n\nSigned-off-by: Zoë Example <series@example.invalid>");
        upstream.replace(REGISTRY, "PASS(myAnalysis)\n", "PASS(myAnalysis)\nPASS(printer)\n");
        upstream.replace(LINKER, "step3()", "step3(myAnalysis)");
        upstream.write("llvm/docs/My Analysis.rst", "No line end");
        commit("Register the printer, and tell lld");
        let series = kit.join("19");
        upstream.git(&["format-patch", "--zero-commit", "--full-index", "main", "-o", &series]);
        upstream.git(&["checkout", "-q", "main"]);

        kit.write(&format!("tree/{MARKER}"), "add_llvm_component_library(MyAnalysis)\n");
        kit.write(&format!("tree/{PASS}"), &function("run"));
        kit.write(&format!("tree/{LIT_TEST}"), "; RUN: opt\n");
        Self { temp, upstream, kit }
    }

    pub fn folder(&self, name: &str) -> Folder {
        Folder { path: self.temp.path().join(name), kit: self.kit.path.clone() }
    }

    /// Plain LLVM, with upstream's history and without the series' objects.
    pub fn fork(&self, name: &str) -> Folder {
        let fork = self.folder(name);
        self.upstream.git(&["clone", "-q", "--no-local", "--single-branch", ".", &fork.join("")]);
        fork.configure();
        fork
    }

    pub fn tarball(&self, name: &str) -> Folder {
        let tree = self.folder(name);
        for (path, text) in self.upstream.files() {
            tree.write(&path, &text);
        }
        tree
    }

    /// A repository that has never seen upstream's version of the files that `drift` changes.
    pub fn stranger(&self, name: &str, drift: impl Fn(&Folder)) -> Folder {
        let tree = self.tarball(name);
        drift(&tree);
        tree.init();
        tree
    }

    /// What `git am` and a copy of the sources make of plain LLVM.
    pub fn expected(&self) -> BTreeMap<String, String> {
        let judge = self.fork("judge");
        judge.am(&self.kit.sub("19"));
        let mut files = judge.files();
        files.extend(self.kit.sub("tree").files());
        fs::remove_dir_all(&judge.path).unwrap();
        files
    }

    /// A newer kit: one source is changed, one gone and one new, and the last patch differs.
    pub fn update_kit(&self) {
        self.kit.replace(&format!("tree/{PASS}"), "step9", "newerStep9");
        fs::remove_file(self.kit.join(&format!("tree/{LIT_TEST}"))).unwrap();
        self.kit.write("tree/llvm/include/MyAnalysis.h", "#pragma once\n");
        self.kit.replace(&format!("19/{LAST_PATCH}"), "+PASS(printer)", "+PASS(newerPrinter)");
    }
}

impl Folder {
    pub fn join(&self, path: &str) -> String {
        self.path.join(path).to_str().unwrap().to_owned()
    }

    pub fn sub(&self, path: &str) -> Self {
        Self { path: self.path.join(path), kit: self.kit.clone() }
    }

    pub fn has(&self, path: &str) -> bool {
        self.path.join(path).exists()
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path.join(path).parent().unwrap()).unwrap();
        fs::write(self.path.join(path), text).unwrap();
    }

    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        let (above, below) = text.split_once(old).unwrap();
        self.write(path, &format!("{above}{new}{below}"));
    }

    pub fn replace_last(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        let (above, below) = text.rsplit_once(old).unwrap();
        self.write(path, &format!("{above}{new}{below}"));
    }

    fn walk(&self, skipped: &[&str]) -> impl Iterator<Item = (String, walkdir::DirEntry)> {
        let is_wanted =
            |entry: &walkdir::DirEntry| skipped.iter().all(|name| entry.file_name() != *name);
        WalkDir::new(&self.path).into_iter().filter_entry(is_wanted).map(|entry| {
            let entry = entry.unwrap();
            (entry.path().strip_prefix(&self.path).unwrap().to_str().unwrap().to_owned(), entry)
        })
    }

    /// The text of every file but git's and the tool's own.
    pub fn files(&self) -> BTreeMap<String, String> {
        let files =
            self.walk(&[".git", ".myanalysis-patch"]).filter(|(_, entry)| entry.path().is_file());
        files.map(|(path, _)| (path.clone(), self.read(&path))).collect()
    }

    /// Every file and folder but git's, with its mode and content.
    pub fn exact_state(&self) -> BTreeMap<String, (u32, Option<String>)> {
        let state =
            |path: &Path| (fs::metadata(path).unwrap().mode(), fs::read_to_string(path).ok());
        self.walk(&[".git"]).map(|(path, entry)| (path, state(entry.path()))).collect()
    }

    /// Changes for each file that is written, git's included.
    pub fn stamps(&self) -> BTreeMap<String, (u64, i64, i64)> {
        let stamp = |data: fs::Metadata| (data.ino(), data.mtime(), data.mtime_nsec());
        let files = self.walk(&[]).filter(|(_, entry)| entry.path().is_file());
        files.map(|(path, entry)| (path, stamp(entry.metadata().unwrap()))).collect()
    }

    /// A command that sees nothing of this machine's git settings.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.path).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", &self.kit).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_EDITOR", "true");
        command
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let output = self.command("git").args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn configure(&self) {
        self.git(&["config", "user.name", "Vendor"]);
        self.git(&["config", "user.email", "vendor@example.invalid"]);
    }

    pub fn init(&self) {
        self.git(&["init", "-q", "--template=", "-b", "main"]);
        self.configure();
        self.commit("Import LLVM");
    }

    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.head()
    }

    pub fn am(&self, series: &Folder) {
        for name in series.files().keys() {
            self.git(&["am", "-q", "--keep-non-patch", &series.join(name)]);
        }
    }

    pub fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn subjects_since(&self, base: &str) -> Vec<String> {
        let log = self.git(&["log", "--reverse", "--format=%s", &format!("{base}..")]);
        log.lines().map(String::from).collect()
    }

    pub fn assert_clean(&self) {
        assert_eq!(self.git(&["status", "--porcelain"]), "");
        self.git(&["fsck", "--strict"]);
    }

    pub fn tool(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_myanalysis"));
        command
            .arg("patch")
            .args(arguments)
            .arg("--kit")
            .arg(&self.kit)
            .arg("--llvm")
            .arg(&self.path);
        command
    }

    #[track_caller]
    pub fn exits(&self, code: i32, arguments: &[&str]) -> Value {
        let output = self.tool(arguments).arg("--json").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert_eq!(output.status.code(), Some(code), "{arguments:?}: {text} {:?}", output.stderr);
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Value {
        self.exits(0, arguments)
    }

    /// The run must fail with these words, and leave the tree as it was.
    #[track_caller]
    pub fn refuses(&self, code: i32, arguments: &[&str], words: &str) -> Value {
        let before = self.exact_state();
        let error = self.exits(code, arguments)["error"].take();
        assert!(error["message"].as_str().unwrap().contains(words), "{error:#}");
        assert_eq!(self.exact_state(), before);
        error
    }

    #[track_caller]
    pub fn state(&self) -> Value {
        self.run(&["status"])["state"].take()
    }
}
