//! Look-alike functions. A hunk goes into its own function or is a conflict, whatever the fork did.

use crate::fixture::*;

const FILE: &str = "llvm/lib/Twins.txt";
const LAST_KEPT: &str = "merge";
const ADDED: &str = "release";
const STEPS: [&str; 9] =
    ["begin", "open", "scan", "sort", LAST_KEPT, "flush", "close", "log", "finish"];

/// A kind of file. `NAME` and `STEP` stand for a function's name and for one of its statements.
#[derive(Clone, Copy)]
struct Style {
    around: [&'static str; 2],
    opening: &'static str,
    step: &'static str,
    closing: &'static str,
    /// Whether git's heading tells these functions apart.
    is_named: bool,
}

const PLAIN: Style = Style {
    around: ["", ""],
    opening: "int NAME(State &S) {\n",
    step: "  S.STEP();\n",
    closing: "}\n\n",
    is_named: true,
};
const OVERLOADS: Style = Style { opening: "int run(NAME &S) {\n", ..PLAIN };
const QUALIFIED: Style = Style {
    around: ["namespace llvm {\n\n", "} // namespace llvm\n"],
    opening: "/// Runs it.\ntemplate <class T>\nint NAME::run(State &S,\n              T Extra)\n{\n",
    ..PLAIN
};
const LONG: Style = Style {
    opening: "static int NAME(State &S, const TargetTransformInfo &TTI, ScalarEvolution &SE, \
              DominatorTree &DT) {\n",
    ..PLAIN
};
const IR: Style =
    Style { opening: "define void @NAME() {\n", step: "  call void @STEP()\n", ..PLAIN };
const CMAKE_FUNCTIONS: Style = Style {
    opening: "function(NAME target)\n",
    step: "  STEP(${target})\n",
    closing: "endfunction()\n\n",
    ..PLAIN
};
const CMAKE_LISTS: Style =
    Style { opening: "add_library(NAME\n", step: "  STEP.cpp\n", closing: "  )\n\n", ..PLAIN };
const PYTHON: Style =
    Style { opening: "def NAME(s):\n", step: "    s.STEP()\n", closing: "\n", ..PLAIN };

const UNNAMED: Style = Style { is_named: false, ..PLAIN };
const METHODS: Style = Style {
    around: ["class Pass {\npublic:\n", "};\n"],
    opening: "  int NAME(State &S) {\n",
    step: "    S.STEP();\n",
    closing: "  }\n\n",
    ..UNNAMED
};
const LABELLED_IR: Style =
    Style { opening: "define void @NAME() {\nentry:\n", is_named: false, ..IR };
const CUT_NAMES: Style = Style {
    opening: "static std::optional<SmallVector<std::pair<const Instruction *, unsigned>, 16>> \
              NAME(State &S) {\n",
    ..UNNAMED
};
const REGISTRY_ENTRIES: Style = Style {
    opening: "PASS_WITH_PARAMS(\n    \"NAME\",\n",
    step: "    STEP,\n",
    closing: "    \"\")\n",
    ..UNNAMED
};
const SECTIONS: Style =
    Style { opening: "#ifdef NAME\n", step: "OPCODE(STEP)\n", closing: "#endif\n\n", ..UNNAMED };
const NAMESPACES: Style =
    Style { opening: "namespace NAME {\nint run(State &S) {\n", closing: "}\n}\n\n", ..UNNAMED };
const WRAPPED_OVERLOADS: Style =
    Style { opening: "int run(State &S,\n        NAME Kind) {\n", ..UNNAMED };

const NAMED_STYLES: [Style; 8] =
    [PLAIN, OVERLOADS, QUALIFIED, LONG, IR, CMAKE_FUNCTIONS, CMAKE_LISTS, PYTHON];
const UNNAMED_STYLES: [Style; 7] =
    [METHODS, LABELLED_IR, CUT_NAMES, REGISTRY_ENTRIES, SECTIONS, NAMESPACES, WRAPPED_OVERLOADS];

impl Style {
    /// Each word is a function. After its name, `+` gives it the patch's line, `!` changes the line
    /// before that, `~` changes farther context, and `?` makes it unlike the others.
    fn file(&self, functions: &str) -> String {
        let function = |word: &str| {
            let name = word.trim_end_matches(['+', '!', '~', '?']);
            let mut text = self.opening.replace("NAME", name);
            for step in STEPS {
                let is_changed = word.contains('?')
                    || word.contains('!') && step == LAST_KEPT
                    || word.contains('~') && step == "log";
                let written = if is_changed { &format!("{step}Vendor") } else { step };
                text += &self.step.replace("STEP", written);
                if step == LAST_KEPT && word.contains('+') {
                    text += &self.step.replace("STEP", ADDED);
                }
            }
            text + self.closing
        };
        let body: String = functions.split_whitespace().map(function).collect();
        [self.around[0], &body, self.around[1]].concat()
    }
}

/// A series of one patch, and two trees to try it on.
struct Case {
    fixture: Fixture,
    series: String,
    /// It has the patch's old blob, so the merge is three-way.
    clone: Folder,
    tarball: Folder,
}

impl Case {
    fn new(before: &str, after: &str) -> Self {
        let fixture = Fixture::new();
        let (clone, tarball) = (fixture.fork("clone"), fixture.tarball("tarball"));
        let series = fixture.folder("series").join("");
        for text in [before, after] {
            clone.write(FILE, text);
            clone.commit("Release");
        }
        clone.git(&["format-patch", "--full-index", "-1", "-o", &series]);
        Self { fixture, series, clone, tarball }
    }

    fn of(style: &Style) -> Self {
        Self::new(&style.file("first second"), &style.file("first second+"))
    }

    fn set(&self, tree: &Folder, text: &str) {
        tree.write(FILE, text);
        if tree.has(".git") {
            tree.commit("Drift");
        }
    }

    /// The file after the command, or `None` after a conflict.
    fn run(&self, tree: &Folder, command: &str) -> Option<String> {
        let before = tree.read(FILE);
        let output = tree.tool(&[command, "--series", &self.series]).output().unwrap();
        if output.status.code() == Some(1) {
            assert_eq!(tree.read(FILE), before);
            return None;
        }
        assert!(output.status.success(), "{output:?}");
        Some(tree.read(FILE))
    }

    /// What `apply` makes of the text. `revert` must give the text back.
    fn apply(&self, tree: &Folder, text: &str) -> Option<String> {
        self.set(tree, text);
        let result = self.run(tree, "apply")?;
        assert_eq!(self.run(tree, "revert").as_deref(), Some(text));
        Some(result)
    }

    #[track_caller]
    fn gives(&self, text: &str, expected: Option<&str>) {
        for tree in [&self.clone, &self.tarball] {
            assert_eq!(self.apply(tree, text).as_deref(), expected, "{:?}:\n{text}", tree.path);
        }
    }
}

/// What the fork has, and what `apply` must make of it.
const DRIFTS: [(&str, Option<&str>); 11] = [
    ("other? first second+", Some("other? first second+")),
    ("extra first second", Some("extra first second+")),
    ("extra first second+", Some("extra first second+")),
    ("second first", Some("second+ first")),
    ("extra first second~", Some("extra first second~+")),
    ("extra first+ second", Some("extra first+ second+")),
    ("extra first second!", None),
    ("extra first+ second!", None),
    ("first", None),
    ("first+", None),
    ("first second?", None),
];

#[test]
fn a_hunk_follows_the_function_that_its_heading_names() {
    for style in NAMED_STYLES {
        let case = Case::of(&style);
        let replaced = [("first renamed", None), ("first secondPart", None)];
        for (fork, expected) in DRIFTS.into_iter().chain(replaced) {
            case.gives(&style.file(fork), expected.map(|fork| style.file(fork)).as_deref());
        }
    }
}

#[test]
fn where_the_heading_says_little_a_look_alike_is_a_conflict_without_the_old_blob() {
    for style in UNNAMED_STYLES {
        let case = Case::of(&style);
        for (fork, expected) in DRIFTS {
            let (text, expected) = (style.file(fork), expected.map(|fork| style.file(fork)));
            for tree in [&case.clone, &case.tarball] {
                let result = case.apply(tree, &text);
                let may_refuse = !tree.has(".git");
                assert!(
                    result == expected || may_refuse && result.is_none(),
                    "{:?} {fork}\n{text}",
                    tree.path
                );
            }
        }
        let moved = |fork| "\n".repeat(40) + &style.file(fork);
        case.gives(&moved("a? b? second~"), Some(&moved("a? b? second~+")));
    }
}

#[test]
fn sections_with_only_a_comment_between_them_are_told_apart() {
    let style = Style { opening: "// NAME\n", closing: "\n", ..SECTIONS };
    let case = Case::of(&style);
    for fork in ["first", "extra first", "extra first+", "extra first second!"] {
        case.gives(&style.file(fork), None);
    }
    let result = case.apply(&case.clone, &style.file("extra first second"));
    assert_eq!(result, Some(style.file("extra first second+")));
}

#[test]
fn a_function_that_was_chosen_by_context_is_named_in_a_note() {
    let case = Case::of(&METHODS);
    case.set(&case.tarball, &METHODS.file("a? b? second"));
    let notes = case.tarball.run(&["apply", "--series", &case.series])["notes"].take();
    assert!(notes[0].as_str().unwrap().ends_with("went into second()"), "{notes}");
}

#[test]
fn crlf_changes_nothing() {
    let case = Case::of(&PLAIN);
    let file = |fork| PLAIN.file(fork).replace('\n', "\r\n");
    for (fork, expected) in DRIFTS {
        case.gives(&file(fork), expected.map(file).as_deref());
    }
}

#[test]
fn a_changed_signature_needs_the_old_blob_to_rule_out_an_overload() {
    let case = Case::of(&PLAIN);
    let file = |fork| PLAIN.file(fork).replace("second(State &S", "second(State &S, bool Fast");
    let text = file("extra first second");
    assert_eq!(case.apply(&case.clone, &text), Some(file("extra first second+")));
    assert_eq!(case.apply(&case.tarball, &text), None);
    case.gives(&file("first second!"), None);
}

#[test]
fn a_signature_in_the_context_overrules_the_heading() {
    let early =
        |text: String| text.replace("second(State &S) {\n", "second(State &S) {\n  S.lock();\n");
    let deeper = |text: String| {
        text.replace(
            "second(State &S) {\n  S.begin();\n",
            "second(State &S) {\n  S.begin();\n  S.lock();\n",
        )
    };
    for edit in [early, deeper] {
        let case = Case::new(&PLAIN.file("first second"), &edit(PLAIN.file("first second")));
        for fork in ["first extra second", "second first", "renamed second"] {
            case.gives(&PLAIN.file(fork), Some(&edit(PLAIN.file(fork))));
        }
        case.gives(&PLAIN.file("first extra"), None);
    }
}

#[test]
fn checks_above_a_test_belong_to_it() {
    let style =
        Style { opening: "; CHECK: a\n; CHECK: b\n; CHECK: c\ndefine void @NAME() {\n", ..IR };
    let edit = |text: String| {
        text.replace(
            "; CHECK: c\ndefine void @second",
            "; CHECK: new\n; CHECK: c\ndefine void @second",
        )
    };
    let case = Case::new(&style.file("first second"), &edit(style.file("first second")));
    let text = style.file("first extra second");
    case.gives(&text, Some(&edit(text.clone())));
    case.gives(&style.file("first extra"), None);
}

#[test]
fn the_same_change_to_each_twin_goes_to_each() {
    let style = LABELLED_IR;
    let case = Case::new(&style.file("first second"), &style.file("first+ second+"));
    case.gives(&style.file("a? first second"), Some(&style.file("a? first+ second+")));
    case.gives(&style.file("a? second"), None);
}

#[test]
fn a_deleted_function_does_not_take_its_twin_along() {
    let case = Case::new(&PLAIN.file("first second last?"), &PLAIN.file("first last?"));
    for (fork, expected) in
        [("first extra last?", "first extra last?"), ("second first last?", "first last?")]
    {
        for tree in [&case.clone, &case.tarball] {
            let result = case.apply(tree, &PLAIN.file(fork));
            assert!(result.is_none_or(|text| text == PLAIN.file(expected)), "{fork}");
        }
    }
}

#[test]
fn revert_and_status_look_at_the_patched_function_only() {
    for style in [PLAIN, METHODS, LABELLED_IR, SECTIONS] {
        let case = Case::of(&style);
        for tree in [&case.clone, &case.tarball] {
            case.set(tree, &style.file("first second"));
            case.run(tree, "apply").unwrap();
            let state =
                || tree.run(&["status", "--series", &case.series])["patches"][1]["state"].take();
            case.set(tree, &style.file("extra first+"));
            assert_eq!(case.run(tree, "revert"), None);
            case.set(tree, &style.file("extra first+ second"));
            assert_eq!(state(), "undone");
            case.set(tree, &style.file("second+ extra+ first"));
            assert_eq!(state(), "applied");
            assert_eq!(case.run(tree, "revert"), Some(style.file("second extra+ first")));
        }
    }
}

#[test]
fn an_update_replaces_the_line_in_its_own_function() {
    let case = Case::of(&PLAIN);
    for tree in [&case.clone, &case.tarball] {
        case.set(tree, &PLAIN.file("first second"));
        case.run(tree, "apply").unwrap();
        case.set(tree, &PLAIN.file("first extra+ second+"));
    }
    case.fixture.folder("series").replace("0001-Release.patch", "+  S.release", "+  S.newer");
    for tree in [&case.clone, &case.tarball] {
        let expected = PLAIN.file("first extra+") + &PLAIN.file("second+").replace(ADDED, "newer");
        assert_eq!(case.run(tree, "apply"), Some(expected));
    }
}

#[test]
fn a_tree_with_no_record_is_not_recognised_by_a_twin() {
    let case = Case::of(&PLAIN);
    let tree = &case.tarball;
    for (fork, expected) in [
        ("extra first+ second+", "extra first+ second"),
        ("extra first+ second", "extra first+ second"),
    ] {
        case.set(tree, &PLAIN.file("first second"));
        case.run(tree, "apply").unwrap();
        std::fs::remove_dir_all(tree.join(".myanalysis-patch")).unwrap();
        case.set(tree, &PLAIN.file(fork));
        assert_eq!(case.run(tree, "revert"), Some(PLAIN.file(expected)));
    }
}

#[test]
fn rebase_leaves_the_line_between_markers() {
    let case = Case::of(&PLAIN);
    let text = PLAIN.file("extra first");
    case.set(&case.clone, &text);
    let stranger = case.fixture.stranger("stranger", |tree| tree.write(FILE, &text));
    for tree in [&case.clone, &stranger] {
        assert_eq!(tree.exits(1, &["rebase", "--series", &case.series])["outcome"], "stopped");
        let marked = tree.read(FILE);
        let [opening, line, closing] =
            ["=======", ADDED, ">>>>>>>"].map(|word| marked.find(word).unwrap());
        assert!(opening < line && line < closing, "{marked}");
    }
}

/// The truth is which function holds the line: a run that succeeds has changed `own` alone.
#[test]
fn random_twins_and_drift() {
    let mut seed = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for style in NAMED_STYLES.into_iter().chain(UNNAMED_STYLES) {
        let case = Case::new(&style.file("a own b"), &style.file("a own+ b"));
        for _ in 0..6 {
            let own = ["own", "own", "own~", "own+", "own!", ""][below(6)];
            let mut words = vec![own.to_owned()];
            for name in ["a", "b", "c"] {
                let word = format!("{name}{}", ["", "", "+", "~", "!", "?"][below(6)]);
                words.insert(below(words.len() + 1), word);
            }
            let fork = words.join(" ");
            let can_apply = !["own!", ""].contains(&own);
            let expected = can_apply.then(|| style.file(&fork.replace(own, &format!("{own}+"))));
            for tree in [&case.clone, &case.tarball] {
                let is_decidable = style.is_named || tree.has(".git");
                // A section is no definition, and is not followed when it moves.
                let may_refuse = !is_decidable || style.opening == SECTIONS.opening;
                // Nothing tells a lone look-alike from a function that the patch does not name.
                if is_decidable || !own.is_empty() {
                    let result = case.apply(tree, &style.file(&fork));
                    let is_right = result == expected || may_refuse && result.is_none();
                    assert!(
                        is_right,
                        "{:?}: '{fork}' of {:?} gave {result:?}",
                        tree.path, style.opening
                    );
                }
            }
        }
    }
}
