//! The results of `myanalysis patch`, as lines for people.

use llvm_patches::{Exported, KitId, Outcome, PatchState, Report, State, Status, TreeInfo};

pub fn report(report: &Report) -> Vec<String> {
    let tree = tree_name(&report.llvm);
    let kit = report.kit.as_ref().zip(report.series.as_ref());
    let kit = kit.map_or("myAnalysis".to_owned(), |(kit, series)| kit_name(kit, series));
    let mut lines = vec![match (report.outcome, report.dry_run) {
        (Outcome::Applied, false) => format!("Applied {kit} to {tree}"),
        (Outcome::Applied, true) => format!("Would apply {kit} to {tree}"),
        (Outcome::Updated, false) => format!("Updated {tree} to {kit}"),
        (Outcome::Updated, true) => format!("Would update {tree} to {kit}"),
        (Outcome::UpToDate, _) => format!("{tree} is up to date with {kit}"),
        (Outcome::Reverted, _) => format!("Removed {kit} from {tree}"),
        (Outcome::NotApplied, _) => format!("myAnalysis is not applied to {tree}"),
        (Outcome::Stopped, _) => format!("Stopped at a conflict in {tree}"),
        (Outcome::Aborted, _) => format!("Gave up the rebase in {tree}"),
    }];
    if report.dropped_commits {
        lines.push("  (our earlier commits, on top and unpublished, are dropped)".to_owned());
    }
    for change in &report.changes {
        lines.push(format!("  {}{}", short(change.commit.as_deref()), change.subject));
    }
    lines.extend(report.conflicts.iter().map(|conflict| format!("conflict: {conflict}")));
    if report.outcome == Outcome::Stopped {
        let advice =
            "Resolve the files, 'git add' them, and run 'myanalysis patch rebase --continue'.";
        lines.push(format!("{advice}\n--skip leaves this patch out, and --abort goes back."));
    }
    with_notes(lines, &report.notes)
}

pub fn status(status: &Status) -> Vec<String> {
    let state = match status.state {
        State::NotApplied => "myAnalysis is not applied",
        State::UpToDate => "up to date",
        State::Outdated => "out of date; run 'myanalysis patch apply'",
        State::Applied => "myAnalysis is applied",
        State::Unknown => "it has sources of another kit, but no commits or record of them",
        State::Rebasing => "a rebase is waiting for --continue, --skip or --abort",
        State::Interrupted => "a run was interrupted; repeat it",
    };
    let mut lines = vec![format!("{}: {state}", tree_name(&status.llvm))];
    for (label, origin) in [("applied:  ", &status.applied), ("available:", &status.available)] {
        lines.extend(
            origin.iter().map(|from| format!("{label} {}", kit_name(&from.kit, &from.series))),
        );
    }
    for patch in &status.patches {
        let state = match patch.state {
            PatchState::Applied => "applied",
            PatchState::Amended => "amended",
            PatchState::Undone => "undone",
            PatchState::Outdated => "outdated",
            PatchState::Missing => "missing",
            PatchState::Conflict => "conflict",
        };
        lines.push(format!("  {state:8} {}{}", short(patch.commit.as_deref()), patch.name));
    }
    lines.extend(status.edited.iter().map(|path| format!("edited: {path}")));
    with_notes(lines, &status.notes)
}

pub fn exported(exported: &Exported) -> Vec<String> {
    let kept = exported.patches.iter().map(|name| {
        let action = if exported.written.contains(name) { "written" } else { "unchanged" };
        format!("{action:9} {name}")
    });
    let removed = exported.removed.iter().map(|name| format!("removed   {name}"));
    with_notes(kept.chain(removed).collect(), &exported.notes)
}

fn with_notes(mut lines: Vec<String>, notes: &[String]) -> Vec<String> {
    lines.extend(notes.iter().map(|note| format!("note: {note}")));
    lines
}

fn tree_name(tree: &TreeInfo) -> String {
    format!("LLVM {} at {}{}", tree.version, tree.root, if tree.git { "" } else { " (no git)" })
}

fn kit_name(kit: &KitId, series: &str) -> String {
    format!("myAnalysis {} (kit {}, series {series})", kit.version, kit.digest)
}

fn short(commit: Option<&str>) -> String {
    commit.map(|id| format!("{id:.10} ")).unwrap_or_default()
}
