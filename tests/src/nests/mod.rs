//! The property test: generated loop nests, whose true dependences are found by enumeration.
//!
//! A seed names one program (`generate`). Executing it on many inputs (`execute`) gives the true
//! answer for each pair of accesses (`truth`). It is written as IR and as C (`write_ir`,
//! `write_c`) and given to a printer (`forms`), whose answers are judged (`compare`) and counted
//! (`report`). Nothing here shares code with the analysis.

pub mod case;
pub mod compare;
pub mod execute;
pub mod forms;
pub mod generate;
pub mod program;
pub mod report;
pub mod truth;
pub mod write_c;
pub mod write_ir;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::da_text;
use crate::toolchain::{Toolchain, messages};
use case::{Case, family_of};
use compare::Judgement;
use forms::{Form, Printer};
use generate::Family;
use report::{Report, spelling};

/// Enough functions to hide a tool's start-up. Printing an instruction costs more in a larger module.
const BATCH: usize = 130;

/// About what one program gives, so that a small run makes few more than it was asked for.
const PAIRS_EACH: usize = 20;

pub struct Plan {
    /// The first program's seed. The others follow it.
    pub seed: u64,
    /// The run ends once this many pairs are judged.
    pub pairs: usize,
    /// Empty for all.
    pub families: Vec<Family>,
    /// Empty for all that the toolchain reads.
    pub forms: Vec<Form>,
    pub printer: Printer,
    /// A folder for the programs with misses, each in a file of its own.
    pub keep: Option<PathBuf>,
}

pub fn check(toolchain: &Toolchain, plan: &Plan) -> Result<Report> {
    let mut forms = Form::available(toolchain);
    for form in &plan.forms {
        ensure!(forms.contains(form), "LLVM {} cannot read {}", toolchain.major, spelling(form));
    }
    forms.retain(|form| plan.forms.is_empty() || plan.forms.contains(form));
    let wanted = |seed: &u64| plan.families.is_empty() || plan.families.contains(&family_of(*seed));
    let mut seeds = (0..).map(|n| plan.seed.wrapping_add(n)).filter(wanted);
    let scratch = tempfile::tempdir()?;
    let mut report = Report::default();
    while report.total.pairs < plan.pairs {
        let count = (plan.pairs - report.total.pairs).div_ceil(PAIRS_EACH);
        let count =
            if report.total.pairs == 0 { count.min(BATCH) } else { count.clamp(BATCH / 4, BATCH) };
        let cases: Vec<_> = seeds.by_ref().take(count).map(Case::new).collect();
        for (&form, bits) in forms.iter().flat_map(|form| [(form, 32), (form, 64)]) {
            let suits = |case: &&Case| case.program.pointer_bits == bits && form.suits(case);
            let cases: Vec<_> = cases.iter().filter(suits).collect();
            let judgements =
                match check_module(toolchain, plan.printer, form, &cases, scratch.path()) {
                    Ok(judgements) => judgements,
                    Err(error) => {
                        return Err(error.context(format!(
                            "the input is kept in {}",
                            scratch.keep().display()
                        )));
                    }
                };
            if let Some(folder) = &plan.keep {
                keep_misses(toolchain, form, &cases, &judgements, folder)?;
            }
            judgements.into_iter().for_each(|judgement| report.add(judgement));
        }
    }
    Ok(report)
}

fn check_module(
    toolchain: &Toolchain,
    printer: Printer,
    form: Form,
    cases: &[&Case],
    scratch: &Path,
) -> Result<Vec<Judgement>> {
    let mut judgements = Vec::new();
    if cases.is_empty() {
        return Ok(judgements);
    }
    let file = forms::write(toolchain, form, cases, &scratch.join("nests"))?;
    let functions = da_text::parse(&messages(&mut printer.command(toolchain, form, &file)?)?)?;
    for case in cases {
        let name = case.name();
        let printed = functions.iter().find(|function| function.name == name);
        let printed = printed.with_context(|| format!("nothing was printed for {name}"))?;
        judgements.extend(compare::judge(case, form, printed)?);
    }
    Ok(judgements)
}

fn keep_misses(
    toolchain: &Toolchain,
    form: Form,
    cases: &[&Case],
    judgements: &[Judgement],
    folder: &Path,
) -> Result<()> {
    fs::create_dir_all(folder)?;
    let misses = judgements.iter().filter(|judgement| judgement.is_miss());
    let seeds: BTreeSet<_> = misses.map(|miss| miss.seed).collect();
    for case in cases.iter().filter(|case| seeds.contains(&case.seed)) {
        let stem = folder.join(format!("{}-{}", case.name(), spelling(&form)));
        forms::write(toolchain, form, &[case], &stem)?;
    }
    Ok(())
}
