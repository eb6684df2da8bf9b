//! Judges a printer's answers for one function against the truth.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::case::{Case, Class};
use super::forms::{Form, access_of};
use super::generate::Family;
use super::program::{Action, Site};
use crate::da_text::{Answer, Function, Pair};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Exact,
    Inexact,
    /// The answer excludes something that happens.
    Unsound,
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub seed: u64,
    pub family: Family,
    pub form: Form,
    pub class: Class,
    pub verdict: Verdict,
    pub pair: Pair,
    pub truth: Answer,
}

pub fn judge(case: &Case, form: Form, printed: &Function) -> Result<Vec<Judgement>> {
    let sites = case.program.sites();
    let mut judgements = Vec::new();
    let mut answered = BTreeSet::new();
    for pair in &printed.pairs {
        let (Some(src), Some(dst)) = (access_of(&pair.src), access_of(&pair.dst)) else {
            continue;
        };
        answered.insert((src.min(dst), src.max(dst)));
        let truth = case.truth.meetings(src, dst).answer(&sites[src], &sites[dst]);
        // A copy both reads and writes, so its opcode does not settle the kind.
        let copies = |site: &Site| matches!(site.access.action, Action::Copy { .. });
        let check_kind = !copies(&sites[src]) && !copies(&sites[dst]);
        judgements.push(Judgement {
            seed: case.seed,
            family: case.family,
            form,
            class: case.class(src, dst),
            verdict: verdict(pair, &truth, check_kind),
            pair: pair.clone(),
            truth,
        });
    }
    // Only the optimiser may lose an access.
    let expected = sites.len() * (sites.len() + 1) / 2;
    ensure!(
        form == Form::OptimizedC || answered.len() == expected,
        "{} as {form:?} has {expected} pairs, but {} were printed",
        case.name(),
        answered.len()
    );
    Ok(judgements)
}

fn verdict(pair: &Pair, truth: &Answer, check_kind: bool) -> Verdict {
    let wrong_kind = match (&pair.answer, truth) {
        (Answer::Dependent(answer), Answer::Dependent(truth)) => {
            check_kind && answer.kind != truth.kind
        }
        _ => false,
    };
    if pair.conditional {
        // It says nothing of the inputs that break its assumptions.
        Verdict::Inexact
    } else if !pair.answer.covers(truth) {
        Verdict::Unsound
    } else if truth.covers(&pair.answer) && !wrong_kind {
        Verdict::Exact
    } else {
        Verdict::Inexact
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_exact_from_inexact_and_unsound() {
        for (answer, truth, expected) in [
            ("flow [1 S]!", "flow [1 *]!", Verdict::Exact),
            ("none!", "none!", Verdict::Exact),
            ("flow [<]!", "flow [2]!", Verdict::Inexact),
            ("anti [2]!", "flow [2]!", Verdict::Inexact),
            ("flow [* *|<]!", "flow [* *]!", Verdict::Inexact),
            ("confused!", "none!", Verdict::Inexact),
            ("flow [2]!", "flow [<]!", Verdict::Unsound),
            ("flow [<=]!", "flow [<=|<]!", Verdict::Unsound),
            ("flow [*]!", "flow [1 1]!", Verdict::Unsound),
            ("none!", "flow [|<]!", Verdict::Unsound),
        ] {
            let pair = Pair {
                src: String::new(),
                dst: String::new(),
                answer: answer.parse().unwrap(),
                conditional: false,
            };
            assert_eq!(
                verdict(&pair, &truth.parse().unwrap(), true),
                expected,
                "{answer} for {truth}"
            );
        }
    }
}
